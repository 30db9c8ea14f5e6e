/* The whole public API. base.h states its conventions. */
#ifndef DYNHLO_DYNHLO_H
#define DYNHLO_DYNHLO_H

#include "dynhlo/arrays.h"
#include "dynhlo/builder.h"
#include "dynhlo/conformance.h"
#include "dynhlo/dynamic.h"
#include "dynhlo/formats.h"
#include "dynhlo/inference.h"
#include "dynhlo/list.h"
#include "dynhlo/ops.h"
#include "dynhlo/resident.h"
#include "dynhlo/run.h"
#include "dynhlo/transforms.h"

#endif
