module @padded_case_3_0 attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<i32> loc("parameter"), %arg1: tensor<i32> loc("parameter.1"), %arg2: tensor<i32> loc("parameter.2"), %arg3: tensor<2x3x3xf32> loc("parameter.3"), %arg4: tensor<2x3x3xf32> loc("parameter.4"), %arg5: tensor<2x3x3xf32> loc("parameter.5"), %arg6: tensor<9xi32> loc("sizes")) -> (tensor<i32>, tensor<3xf32>, tensor<1xi32>, tensor<i32>) {
    %7 = stablehlo.constant dense<2> : tensor<i32>
    %8 = stablehlo.constant dense<3> : tensor<i32>
    %9 = stablehlo.constant dense<0> : tensor<i32>
    %10 = "stablehlo.maximum"(%arg0, %9) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %11 = "stablehlo.minimum"(%10, %7) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %12 = "stablehlo.compare"(%10, %7) {comparison_direction = #stablehlo<comparison_direction GT>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %13 = "stablehlo.select"(%12, %7, %9) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32> loc("status 2: set-dimension-size = set-dimension-size(f32[2,3,3], s32[]): size ? of dimension 0 is above its bound 2")
    %14 = "stablehlo.maximum"(%arg1, %9) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %15 = "stablehlo.minimum"(%14, %8) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %16 = "stablehlo.compare"(%14, %8) {comparison_direction = #stablehlo<comparison_direction GT>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %17 = "stablehlo.compare"(%13, %9) {comparison_direction = #stablehlo<comparison_direction EQ>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %18 = "stablehlo.and"(%16, %17) : (tensor<i1>, tensor<i1>) -> tensor<i1>
    %19 = "stablehlo.select"(%18, %8, %13) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32> loc("status 3: set-dimension-size.1 = set-dimension-size(f32[<=2,3,3], s32[]): size ? of dimension 1 is above its bound 3")
    %20 = "stablehlo.maximum"(%arg2, %9) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %21 = "stablehlo.minimum"(%20, %8) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %22 = "stablehlo.compare"(%20, %8) {comparison_direction = #stablehlo<comparison_direction GT>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %23 = "stablehlo.compare"(%19, %9) {comparison_direction = #stablehlo<comparison_direction EQ>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %24 = "stablehlo.and"(%22, %23) : (tensor<i1>, tensor<i1>) -> tensor<i1>
    %25 = stablehlo.constant dense<4> : tensor<i32>
    %26 = "stablehlo.select"(%24, %25, %19) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32> loc("status 4: set-dimension-size.2 = set-dimension-size(f32[<=2,<=3,3], s32[]): size ? of dimension 2 is above its bound 3")
    %27 = stablehlo.constant dense<6.0> : tensor<f32>
    %28 = "stablehlo.broadcast_in_dim"(%27) {broadcast_dimensions = array<i64>} : (tensor<f32>) -> tensor<2x3x3xf32>
    %29 = "stablehlo.clamp"(%arg4, %arg3, %28) : (tensor<2x3x3xf32>, tensor<2x3x3xf32>, tensor<2x3x3xf32>) -> tensor<2x3x3xf32>
    %30 = "stablehlo.minimum"(%29, %arg5) : (tensor<2x3x3xf32>, tensor<2x3x3xf32>) -> tensor<2x3x3xf32>
    %31 = stablehlo.constant dense<0x7F800000> : tensor<f32>
    %32 = "stablehlo.iota"() {iota_dimension = 0 : i64} : () -> tensor<2x3x3xi32>
    %33 = "stablehlo.broadcast_in_dim"(%11) {broadcast_dimensions = array<i64>} : (tensor<i32>) -> tensor<2x3x3xi32>
    %34 = "stablehlo.compare"(%32, %33) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<2x3x3xi32>, tensor<2x3x3xi32>) -> tensor<2x3x3xi1>
    %35 = "stablehlo.iota"() {iota_dimension = 2 : i64} : () -> tensor<2x3x3xi32>
    %36 = "stablehlo.broadcast_in_dim"(%21) {broadcast_dimensions = array<i64>} : (tensor<i32>) -> tensor<2x3x3xi32>
    %37 = "stablehlo.compare"(%35, %36) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<2x3x3xi32>, tensor<2x3x3xi32>) -> tensor<2x3x3xi1>
    %38 = "stablehlo.and"(%34, %37) : (tensor<2x3x3xi1>, tensor<2x3x3xi1>) -> tensor<2x3x3xi1>
    %39 = stablehlo.constant dense<0x7F800000> : tensor<f32>
    %40 = "stablehlo.broadcast_in_dim"(%39) {broadcast_dimensions = array<i64>} : (tensor<f32>) -> tensor<2x3x3xf32>
    %41 = "stablehlo.select"(%38, %30, %40) : (tensor<2x3x3xi1>, tensor<2x3x3xf32>, tensor<2x3x3xf32>) -> tensor<2x3x3xf32>
    %42 = "stablehlo.reduce"(%41, %31) ({
    ^bb0(%arg43: tensor<f32>, %arg44: tensor<f32>):
      %45 = "stablehlo.minimum"(%arg43, %arg44) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      stablehlo.return %45 : tensor<f32>
    }) {dimensions = array<i64: 0, 2>} : (tensor<2x3x3xf32>, tensor<f32>) -> tensor<3xf32>
    %46 = stablehlo.constant dense<128.0> : tensor<f32>
    %47 = stablehlo.constant dense<-128.0> : tensor<f32>
    %48 = "stablehlo.broadcast_in_dim"(%47) {broadcast_dimensions = array<i64>} : (tensor<f32>) -> tensor<3xf32>
    %49 = "stablehlo.broadcast_in_dim"(%46) {broadcast_dimensions = array<i64>} : (tensor<f32>) -> tensor<3xf32>
    %50 = "stablehlo.clamp"(%48, %42, %49) : (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %51 = "stablehlo.iota"() {iota_dimension = 0 : i64} : () -> tensor<3xi32>
    %52 = "stablehlo.broadcast_in_dim"(%15) {broadcast_dimensions = array<i64>} : (tensor<i32>) -> tensor<3xi32>
    %53 = "stablehlo.compare"(%51, %52) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi1>
    %54 = "stablehlo.iota"() {iota_dimension = 0 : i64} : () -> tensor<3xi32>
    %55 = "stablehlo.broadcast_in_dim"(%15) {broadcast_dimensions = array<i64>} : (tensor<i32>) -> tensor<3xi32>
    %56 = "stablehlo.compare"(%54, %55) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi1>
    %57 = stablehlo.constant dense<0.0> : tensor<f32>
    %58 = "stablehlo.broadcast_in_dim"(%57) {broadcast_dimensions = array<i64>} : (tensor<f32>) -> tensor<3xf32>
    %59 = "stablehlo.select"(%56, %50, %58) : (tensor<3xi1>, tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %60 = stablehlo.constant dense<0.0> : tensor<f32>
    %61 = "stablehlo.broadcast_in_dim"(%60) {broadcast_dimensions = array<i64>} : (tensor<f32>) -> tensor<3xf32>
    %62 = "stablehlo.select"(%53, %59, %61) : (tensor<3xi1>, tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %63 = "stablehlo.reshape"(%8) : (tensor<i32>) -> tensor<1xi32>
    %64 = stablehlo.constant dense<[2, 3, 3, 2, 3, 3, 2, 3, 3]> : tensor<9xi32>
    %65 = "stablehlo.compare"(%arg6, %64) {comparison_direction = #stablehlo<comparison_direction GT>} : (tensor<9xi32>, tensor<9xi32>) -> tensor<9xi1>
    %66 = stablehlo.constant dense<[2, 3, 3, 2, 3, 3, 2, 3, 3]> : tensor<9xi32>
    %67 = "stablehlo.compare"(%arg6, %66) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<9xi32>, tensor<9xi32>) -> tensor<9xi1>
    %68 = "stablehlo.or"(%67, %65) : (tensor<9xi1>, tensor<9xi1>) -> tensor<9xi1>
    %69 = stablehlo.constant dense<false> : tensor<i1>
    %70 = "stablehlo.reduce"(%68, %69) ({
    ^bb0(%arg71: tensor<i1>, %arg72: tensor<i1>):
      %73 = "stablehlo.or"(%arg71, %arg72) : (tensor<i1>, tensor<i1>) -> tensor<i1>
      stablehlo.return %73 : tensor<i1>
    }) {dimensions = array<i64: 0>} : (tensor<9xi1>, tensor<i1>) -> tensor<i1>
    %74 = stablehlo.constant dense<1> : tensor<i32>
    %75 = "stablehlo.select"(%70, %74, %26) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32> loc("status 1: a size of an argument is not one that its parameter allows")
    return %15, %62, %63, %75 : tensor<i32>, tensor<3xf32>, tensor<1xi32>, tensor<i32>
  }
}
