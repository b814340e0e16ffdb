/* The public headers are C99. */
#include "tcc/checkpoint.h"
#include "tcc/generate.h"
#include "tcc/module.h"
#include "tcc/saver.h"
#include "tcc/training.h"
