#ifndef EQUITOK_MORFESSOR_H
#define EQUITOK_MORFESSOR_H

#include "equitok/base.h"

#endif
