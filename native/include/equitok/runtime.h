#ifndef EQUITOK_RUNTIME_H
#define EQUITOK_RUNTIME_H

#include "equitok/base.h"

#endif
