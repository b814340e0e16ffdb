// RUN: tcc-opt %s --split-input-file --verify-diagnostics

func.func @f() {
  // expected-error @below {{needs a dense initial value of its own type}}
  %0 = tcc.state "a" {value = dense<7> : tensor<2xi64>} : tensor<3xi64>
  return
}

// -----

func.func @f(%x: tensor<?xf32, #tcc.sizes<["n[1:8:512]"]>>) {
  // expected-error @below {{needs a fixed shape}}
  tcc.keep "a", %x : tensor<?xf32, #tcc.sizes<["n[1:8:512]"]>>
  return
}

// -----

func.func @f() {
  // expected-error @below {{result #0 must be}}
  %0 = "tcc.seed"() : () -> tensor<2xi64>
  return
}
