/* What the trie file needs of a replacement table. */
#ifndef EQ_RUNTIME_TABLE_H
#define EQ_RUNTIME_TABLE_H

#include "runtime/trie.h"

void eq_table_read(eq_table *table, eq_cursor *cursor);

#endif
