module @padded_case_3_1 attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<i32> loc("parameter"), %arg1: tensor<3xui16> loc("parameter.1"), %arg2: tensor<1xi32> loc("sizes")) -> (tensor<i32>, tensor<3xui16>, tensor<1xi32>, tensor<i32>) {
    %3 = stablehlo.constant dense<3> : tensor<i32>
    %4 = stablehlo.constant dense<0> : tensor<i32>
    %5 = "stablehlo.maximum"(%arg0, %4) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %6 = "stablehlo.minimum"(%5, %3) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %7 = "stablehlo.compare"(%5, %3) {comparison_direction = #stablehlo<comparison_direction GT>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %8 = stablehlo.constant dense<2> : tensor<i32>
    %9 = "stablehlo.select"(%7, %8, %4) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32> loc("status 2: set-dimension-size = set-dimension-size(u16[3], s32[]): size ? of dimension 0 is above its bound 3")
    %10 = "stablehlo.iota"() {iota_dimension = 0 : i64} : () -> tensor<3xi32>
    %11 = "stablehlo.broadcast_in_dim"(%6) {broadcast_dimensions = array<i64>} : (tensor<i32>) -> tensor<3xi32>
    %12 = "stablehlo.subtract"(%11, %10) : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
    %13 = "stablehlo.convert"(%12) : (tensor<3xi32>) -> tensor<3xui16>
    %14 = "stablehlo.add"(%arg1, %13) : (tensor<3xui16>, tensor<3xui16>) -> tensor<3xui16>
    %15 = "stablehlo.iota"() {iota_dimension = 0 : i64} : () -> tensor<3xi32>
    %16 = "stablehlo.broadcast_in_dim"(%6) {broadcast_dimensions = array<i64>} : (tensor<i32>) -> tensor<3xi32>
    %17 = "stablehlo.compare"(%15, %16) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi1>
    %18:2 = "stablehlo.sort"(%14, %17) ({
    ^bb0(%arg19: tensor<ui16>, %arg20: tensor<ui16>, %arg21: tensor<i1>, %arg22: tensor<i1>):
      %23 = "stablehlo.compare"(%arg19, %arg20) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<ui16>, tensor<ui16>) -> tensor<i1>
      %24 = "stablehlo.not"(%arg22) : (tensor<i1>) -> tensor<i1>
      %25 = "stablehlo.or"(%24, %23) : (tensor<i1>, tensor<i1>) -> tensor<i1>
      %26 = "stablehlo.and"(%arg21, %25) : (tensor<i1>, tensor<i1>) -> tensor<i1>
      stablehlo.return %26 : tensor<i1>
    }) {dimension = 0 : i64, is_stable = true} : (tensor<3xui16>, tensor<3xi1>) -> (tensor<3xui16>, tensor<3xi1>)
    %27 = "stablehlo.iota"() {iota_dimension = 0 : i64} : () -> tensor<3xi32>
    %28 = "stablehlo.broadcast_in_dim"(%6) {broadcast_dimensions = array<i64>} : (tensor<i32>) -> tensor<3xi32>
    %29 = "stablehlo.compare"(%27, %28) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi1>
    %30 = "stablehlo.iota"() {iota_dimension = 0 : i64} : () -> tensor<3xi32>
    %31 = "stablehlo.broadcast_in_dim"(%6) {broadcast_dimensions = array<i64>} : (tensor<i32>) -> tensor<3xi32>
    %32 = "stablehlo.compare"(%30, %31) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi1>
    %33 = stablehlo.constant dense<0> : tensor<ui16>
    %34 = "stablehlo.broadcast_in_dim"(%33) {broadcast_dimensions = array<i64>} : (tensor<ui16>) -> tensor<3xui16>
    %35 = "stablehlo.select"(%32, %18#0, %34) : (tensor<3xi1>, tensor<3xui16>, tensor<3xui16>) -> tensor<3xui16>
    %36 = stablehlo.constant dense<0> : tensor<ui16>
    %37 = "stablehlo.broadcast_in_dim"(%36) {broadcast_dimensions = array<i64>} : (tensor<ui16>) -> tensor<3xui16>
    %38 = "stablehlo.select"(%29, %35, %37) : (tensor<3xi1>, tensor<3xui16>, tensor<3xui16>) -> tensor<3xui16>
    %39 = "stablehlo.reshape"(%3) : (tensor<i32>) -> tensor<1xi32>
    %40 = stablehlo.constant dense<3> : tensor<1xi32>
    %41 = "stablehlo.compare"(%arg2, %40) {comparison_direction = #stablehlo<comparison_direction GT>} : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi1>
    %42 = stablehlo.constant dense<3> : tensor<1xi32>
    %43 = "stablehlo.compare"(%arg2, %42) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi1>
    %44 = "stablehlo.or"(%43, %41) : (tensor<1xi1>, tensor<1xi1>) -> tensor<1xi1>
    %45 = stablehlo.constant dense<false> : tensor<i1>
    %46 = "stablehlo.reduce"(%44, %45) ({
    ^bb0(%arg47: tensor<i1>, %arg48: tensor<i1>):
      %49 = "stablehlo.or"(%arg47, %arg48) : (tensor<i1>, tensor<i1>) -> tensor<i1>
      stablehlo.return %49 : tensor<i1>
    }) {dimensions = array<i64: 0>} : (tensor<1xi1>, tensor<i1>) -> tensor<i1>
    %50 = stablehlo.constant dense<1> : tensor<i32>
    %51 = "stablehlo.select"(%46, %50, %9) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32> loc("status 1: a size of an argument is not one that its parameter allows")
    return %6, %38, %39, %51 : tensor<i32>, tensor<3xui16>, tensor<1xi32>, tensor<i32>
  }
}
