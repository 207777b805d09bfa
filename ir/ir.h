/* The public view of the IR: all that a pass, built in or not, may use. */
#ifndef PGC_IR_IR_H
#define PGC_IR_IR_H

#include "ir/autodiff/grad.h"
#include "ir/core/block_tile.h"
#include "ir/core/builder.h"
#include "ir/core/cascade.h"
#include "ir/core/clone.h"
#include "ir/core/coalesced.h"
#include "ir/core/graph.h"
#include "ir/core/in_place.h"
#include "ir/core/kernel.h"
#include "ir/core/op_set.h"
#include "ir/core/opdef.h"
#include "ir/core/target.h"
#include "ir/core/winograd.h"
#include "ir/interpreter/interpreter.h"
#include "ir/ops/collectives.h"
#include "ir/ops/composites.h"
#include "ir/ops/control.h"
#include "ir/ops/direct.h"
#include "ir/ops/primitives.h"
#include "ir/ops/run_program.h"
#include "ir/ops/training.h"
#include "ir/support/map.h"

#endif
