#ifndef EQUITOK_MERGES_H
#define EQUITOK_MERGES_H

#include "equitok/base.h"

#endif
