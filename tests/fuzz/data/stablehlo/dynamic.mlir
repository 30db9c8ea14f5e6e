func.func @main(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %0 = stablehlo.multiply %x, %x : tensor<?x3xf32> loc("f.py":1:2)
  return %0 : tensor<?x3xf32>
}
