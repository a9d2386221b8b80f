/* Equitok's C core: the one header that callers include.
 *
 * No function aborts, prints or keeps global state. One that can fail returns an eq_status and takes an eq_error
 * last. The caller owns what it passes in, and frees what a `_new` or `_open` returns with the matching `_free`.
 * Objects taken as `const` may be shared between threads; the others belong to one thread at a time. */
#ifndef EQUITOK_H
#define EQUITOK_H

#include "equitok/base.h"
#include "equitok/text.h"

#include "equitok/merges.h"
#include "equitok/morfessor.h"
#include "equitok/reading.h"
#include "equitok/runtime.h"
#include "equitok/tokenizing.h"
#include "equitok/unigram.h"

#endif
