/* Morfessor's one move: take a node out of the model, and put it back whole or in the two parts that cost least. */
#ifndef EQ_MORFESSOR_RESPLIT_H
#define EQ_MORFESSOR_RESPLIT_H

#include "morfessor/forest.h"

/* Then does the same to each part. */
eq_status eq_forest_resplit(eq_forest *forest, eq_logs *logs, double corpus_weight, uint32_t node, eq_error *error);

/* Starts to load what re-splitting the node reads: the slots of its parts or, once they are in, their nodes. */
void eq_forest_prefetch(const eq_forest *forest, uint32_t node, bool nodes);

#endif
