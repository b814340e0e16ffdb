// RUN: tcc-opt %s --split-input-file --verify-diagnostics --allow-unregistered-dialect \
// RUN:   --tcc-form-tasks | FileCheck %s

!buffer = memref<10xf32>

// CHECK-LABEL: @the_loop_becomes_tasks
// CHECK-SAME: scratch = 128 : i64, tasks = 7
// CHECK-NEXT: %[[TASK:.*]] = tcc.task
// CHECK-NEXT: tcc.scratch at 0
// CHECK-NEXT: tcc.scratch at 64
// CHECK-NEXT: "test.use"(%[[TASK]],
tcc.kernel @the_loop_becomes_tasks reads() writes() {
  scf.forall (%task) in (7) {
    %a = tcc.scratch : !buffer
    %b = tcc.scratch : !buffer
    "test.use"(%task, %a, %b) : (index, !buffer, !buffer) -> ()
  }
}

// CHECK: @without_one_there_is_one_task {{.*}}scratch = 0 : i64, tasks = 1
tcc.kernel @without_one_there_is_one_task reads() writes() {}

// CHECK: @tasks_stay_as_they_are {{.*}}scratch = 64 : i64, tasks = 3
tcc.kernel @tasks_stay_as_they_are reads() writes() attributes {scratch = 64, tasks = 3} {}

// -----

tcc.kernel @kernel reads() writes() {
  // expected-error @below {{allocates, which a kernel may not}}
  %a = memref.alloc() : memref<4xf32>
}

// -----

tcc.kernel @kernel reads() writes() {
  "test.effect"() : () -> ()
  // expected-error @below {{must be all that its kernel does}}
  scf.forall (%task) in (7) {}
}
