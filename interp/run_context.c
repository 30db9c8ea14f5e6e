#include "interp/run_context.h"
