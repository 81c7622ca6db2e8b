#ifndef ABI_SAME_H
#define ABI_SAME_H

#define SAME_VALUE(name, value) _Static_assert((name) == (value), #name);
#define SAME_TYPE(theirs, ours) _Static_assert(__builtin_types_compatible_p(theirs, ours), #theirs);
#define SAME_FUNCTION(result, name, parameters) SAME_TYPE(__typeof__(name), result parameters)

#endif
