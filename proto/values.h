/* Shapes and literals, to and from messages. */
#ifndef PROTO_VALUES_H
#define PROTO_VALUES_H

#include "proto/binding.h"

const hlo_shape *shape_from_message(value_store *store, const Dynhlo__Shape *message);

/* An array with no layout gets the default one, as it does in XLA's parser. */
Dynhlo__Shape *shape_to_message(arena *memory, const hlo_shape *shape);

/* Held by scratch(). The message must come from wire_unpack, whose large blocks this takes over. */
hlo_literal *literal_from_message(value_store *store, const Dynhlo__Literal *message);

/* `shape` is compatible with the literal's, and gives the layouts. The message points at the
 * literal's elements, or at a copy that scratch() holds. */
Dynhlo__Literal *literal_to_message(arena *memory, const hlo_literal *literal,
                                    const hlo_shape *shape);

#endif
