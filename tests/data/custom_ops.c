/* A custom-op library with no kernels' code. It declares only the part of onnxruntime's C API that it uses. */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct Op Op;
struct Op {
  uint32_t version;
  void *create_kernel;
  const char *(*name)(const Op *);
  const char *(*provider)(const Op *);
  int (*input_type)(const Op *, size_t);
  size_t (*input_count)(const Op *);
  int (*output_type)(const Op *, size_t);
  size_t (*output_count)(const Op *);
  void *compute, *destroy;
  int (*input_kind)(const Op *, size_t); /* from version 8 */
  int (*output_kind)(const Op *, size_t);
  int (*memory_type)(const Op *, size_t);
  int (*input_arity)(const Op *); /* from version 14 */
  int (*input_homogeneous)(const Op *);
  int (*output_arity)(const Op *);
  int (*output_homogeneous)(const Op *);
  void *create_kernel_2, *compute_2, *infer_shape;
  int (*first)(const Op *); /* from version 17 */
  int (*last)(const Op *);
  void *later[8];
  struct { const char *name, *provider; int type, inputs, last_kind; } own;
};

static const char *name(const Op *op) { return op->own.name; }
static const char *provider(const Op *op) { return op->own.provider; }
static int type(const Op *op, size_t i) { return op->own.type; }
static size_t inputs(const Op *op) { return op->own.inputs; }
static size_t outputs(const Op *op) { return 1; }
static int input_kind(const Op *op, size_t i) { return i + 1 == op->own.inputs ? op->own.last_kind : 0; }
static int zero(const Op *op, size_t i) { return 0; }
static int no(const Op *op) { return 0; }
static int two(const Op *op) { return 2; }
static int five(const Op *op) { return 5; }
static void *create(void) { return calloc(1, 1); }
static void nothing(void) {}

#ifdef STRICT /* A function that the struct's version does not have is `abort`, so that calling it shows. */
#define FROM(since, version, function) (version >= since ? (void *)function : (void *)abort)
#else
#define FROM(since, version, function) function
#endif
#define OP(v, ...) {v, create, name, provider, type, inputs, type, outputs, nothing, free, FROM(8, v, input_kind), \
    FROM(8, v, zero), zero, FROM(14, v, two), FROM(14, v, no), FROM(14, v, two), FROM(14, v, no), 0, 0, 0, \
    FROM(17, v, two), FROM(17, v, five), {0}, {__VA_ARGS__}}
enum { ANY = 0, FLOAT = 1, INT64 = 7, DOUBLE = 11, OPTIONAL = 1, VARIADIC = 2 };
#ifndef OLD_TYPE
#define OLD_TYPE INT64
#endif
static Op ops[] = {
    OP(7, "Old", 0, OLD_TYPE, 2, OPTIONAL),
    OP(8, "Masked", 0, FLOAT, 2, OPTIONAL),
    OP(14, "Pack", 0, ANY, 1, VARIADIC),
    OP(17, "Twice", 0, FLOAT, 1, 0),
    OP(17, "Twice", 0, DOUBLE, 1, 0),
    OP(17, "Twice", "CUDAExecutionProvider", FLOAT, 1, 0),
};

void *RegisterCustomOps(void *options, void **(**base)(uint32_t)) {
  void *(**api)() = (void *)base[0](17), *domain;
#if defined CRASH
  abort();
#elif defined FAIL
  return ((void *(*)(int, const char *))api[0])(1, "no licence");
#elif defined SPARE
  ((void *(*)(const char *, void **))api[26])("com.spare", &domain);
  ((void *(*)(void *, void *))api[27])(domain, &ops[1]);
#endif
  ((void *(*)(const char *, void **))api[26])("com.example", &domain);
  for (size_t i = 0; i < sizeof ops / sizeof *ops; i++) ((void *(*)(void *, void *))api[27])(domain, &ops[i]);
  return ((void *(*)(void *, void *))api[28])(options, domain);
}
