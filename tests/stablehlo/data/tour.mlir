// Attributes and types of most kinds, in ops that StableHLO 0.9 has already.
module @tour {
  func.func @main(%x: tensor<2x3xf32> loc("x"), %n: tensor<i32> loc("n"))
      -> (tensor<2x2xf32>, tensor<4xf32>, tensor<2x3xf32>, tensor<1x2x1xf32>, tensor<i32>) {
    %square = stablehlo.dot_general %x, %x, contracting_dims = [1] x [1]
        : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x2xf32> loc("square"("model.py":7:3))
    %row = stablehlo.constant dense<[[1, 2], [0, 1], [1, 0], [0, 0]]> : tensor<4x2xi32>
    %picked = "stablehlo.gather"(%x, %row) {
      dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0, 1], start_index_map = [0, 1],
                                            index_vector_dim = 1>,
      slice_sizes = array<i64: 1, 1>} : (tensor<2x3xf32>, tensor<4x2xi32>) -> tensor<4xf32>
    %sorted = "stablehlo.sort"(%x) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %before = stablehlo.compare GT, %a, %b, TOTALORDER : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %before : tensor<i1>
    }) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %signal = stablehlo.reshape %picked : (tensor<4xf32>) -> tensor<1x4x1xf32>
    %taps = stablehlo.constant dense<[[[1.0]], [[10.0]]]> : tensor<2x1x1xf32>
    %filtered = stablehlo.convolution(%signal, %taps) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f],
        window = {stride = [2], reverse = [true]}
        {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
        : (tensor<1x4x1xf32>, tensor<2x1x1xf32>) -> tensor<1x2x1xf32>
    %power = func.call @power_of_two_above(%n) : (tensor<i32>) -> tensor<i32>
    return %square, %picked, %sorted, %filtered, %power
        : tensor<2x2xf32>, tensor<4xf32>, tensor<2x3xf32>, tensor<1x2x1xf32>, tensor<i32>
  }

  func.func private @power_of_two_above(%n: tensor<i32>) -> tensor<i32> {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %power = stablehlo.while(%p = %one) : tensor<i32> cond {
      %goes_on = stablehlo.compare LE, %p, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %goes_on : tensor<i1>
    } do {
      %twice = stablehlo.add %p, %p : tensor<i32>
      stablehlo.return %twice : tensor<i32>
    }
    return %power : tensor<i32>
  }

  func.func @constants() -> (tensor<10xi1>, tensor<9xi1>, tensor<3xi4>, tensor<2xbf16>,
                             tensor<complex<f32>>, tensor<2xui64>, tensor<0xf32>) {
    %packed = stablehlo.constant dense<[true, false, false, true, true, false, true, false, false, true]>
        : tensor<10xi1>
    %splat = stablehlo.constant dense<true> : tensor<9xi1>
    %narrow = stablehlo.constant dense<[-8, -1, 7]> : tensor<3xi4>
    %brain = stablehlo.constant dense<[1.5, 0xFF80]> : tensor<2xbf16>
    %complex = stablehlo.constant dense<(1.0, -2.0)> : tensor<complex<f32>>
    %wide = stablehlo.constant dense<18446744073709551615> : tensor<2xui64>
    %empty = stablehlo.constant dense<> : tensor<0xf32>
    return %packed, %splat, %narrow, %brain, %complex, %wide, %empty
        : tensor<10xi1>, tensor<9xi1>, tensor<3xi4>, tensor<2xbf16>, tensor<complex<f32>>,
          tensor<2xui64>, tensor<0xf32>
  }

  func.func @bounded(%x: tensor<?x2xf32, #stablehlo.bounds<4, ?>>, %token: !stablehlo.token)
      -> tuple<tensor<i32>, !stablehlo.token> {
    %size = stablehlo.get_dimension_size %x, dim = 0
        : (tensor<?x2xf32, #stablehlo.bounds<4, ?>>) -> tensor<i32>
    %pair = stablehlo.tuple %size, %token : tuple<tensor<i32>, !stablehlo.token>
    return %pair : tuple<tensor<i32>, !stablehlo.token>
  }

  func.func @configured(%x: tensor<f32>) -> tensor<f32> {
    %y = stablehlo.custom_call @target(%x) {mhlo.backend_config = {
      "a b" = "q\22\0A", big = 1.0e30 : f64, flag = true, list = [-3 : i8, 200 : ui8], nan = 0x7FC00000 : f32,
      rows = dense<[[1.0, 2.5]]> : tensor<1x2xf16>}} : (tensor<f32>) -> tensor<f32>
    return %y : tensor<f32>
  }

  func.func @unbounded(%x: tensor<?xf32>) -> tensor<?xf32> {
    %y = stablehlo.custom_call @target(%x) : (tensor<?xf32>) -> tensor<?xf32> loc("model.py":30:5)
    return %y : tensor<?xf32>
  }
}
