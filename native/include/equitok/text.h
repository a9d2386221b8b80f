#ifndef EQUITOK_TEXT_H
#define EQUITOK_TEXT_H

#include "equitok/base.h"

#endif
