module @padded_case_3_2 attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<i32> loc("parameter"), %arg1: tensor<i32> loc("parameter.1"), %arg2: tensor<2x3xui64> loc("parameter.2"), %arg3: tensor<i32> loc("parameter.3"), %arg4: tensor<4xi32> loc("parameter.4"), %arg5: tensor<i32> loc("parameter.5"), %arg6: tensor<2x1xui64> loc("parameter.6"), %arg7: tensor<5xi32> loc("sizes")) -> (tensor<i32>, tensor<i32>, tensor<2x4xui64>, tensor<2xi32>, tensor<i32>) {
    %8 = stablehlo.constant dense<2> : tensor<i32>
    %9 = stablehlo.constant dense<3> : tensor<i32>
    %10 = stablehlo.constant dense<4> : tensor<i32>
    %11 = stablehlo.constant dense<1> : tensor<i32>
    %12 = stablehlo.constant dense<0> : tensor<i32>
    %13 = "stablehlo.maximum"(%arg0, %12) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %14 = "stablehlo.minimum"(%13, %8) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %15 = "stablehlo.compare"(%13, %8) {comparison_direction = #stablehlo<comparison_direction GT>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %16 = stablehlo.constant dense<0> : tensor<i64>
    %17 = "stablehlo.select"(%15, %8, %12) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32> loc("status 2: set-dimension-size = set-dimension-size(u64[2,3], s32[]): size ? of dimension 0 is above its bound 2")
    %18 = "stablehlo.maximum"(%arg1, %12) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %19 = "stablehlo.minimum"(%18, %9) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %20 = "stablehlo.compare"(%18, %9) {comparison_direction = #stablehlo<comparison_direction GT>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %21 = stablehlo.constant dense<1> : tensor<i64>
    %22 = "stablehlo.compare"(%17, %12) {comparison_direction = #stablehlo<comparison_direction EQ>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %23 = "stablehlo.and"(%20, %22) : (tensor<i1>, tensor<i1>) -> tensor<i1>
    %24 = "stablehlo.select"(%23, %9, %17) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32> loc("status 3: set-dimension-size.1 = set-dimension-size(u64[<=2,3], s32[]): size ? of dimension 1 is above its bound 3")
    %25 = "stablehlo.iota"() {iota_dimension = 0 : i64} : () -> tensor<2x3xi32>
    %26 = "stablehlo.broadcast_in_dim"(%14) {broadcast_dimensions = array<i64>} : (tensor<i32>) -> tensor<2x3xi32>
    %27 = "stablehlo.subtract"(%26, %25) : (tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<2x3xi32>
    %28 = "stablehlo.convert"(%27) : (tensor<2x3xi32>) -> tensor<2x3xui64>
    %29 = "stablehlo.add"(%arg2, %28) : (tensor<2x3xui64>, tensor<2x3xui64>) -> tensor<2x3xui64>
    %30 = "stablehlo.maximum"(%arg3, %12) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %31 = "stablehlo.minimum"(%30, %10) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %32 = "stablehlo.compare"(%30, %10) {comparison_direction = #stablehlo<comparison_direction GT>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %33 = "stablehlo.compare"(%24, %12) {comparison_direction = #stablehlo<comparison_direction EQ>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %34 = "stablehlo.and"(%32, %33) : (tensor<i1>, tensor<i1>) -> tensor<i1>
    %35 = "stablehlo.select"(%34, %10, %24) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32> loc("status 4: set-dimension-size.4 = set-dimension-size(s32[4], s32[]): size ? of dimension 0 is above its bound 4")
    %36 = "stablehlo.subtract"(%19, %11) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %37 = "stablehlo.compare"(%19, %12) {comparison_direction = #stablehlo<comparison_direction GT>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %38 = "stablehlo.broadcast_in_dim"(%36) {broadcast_dimensions = array<i64>} : (tensor<i32>) -> tensor<4xi32>
    %39 = "stablehlo.minimum"(%arg4, %38) : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
    %40 = "stablehlo.gather"(%29, %39) {slice_sizes = array<i64: 2, 1>, dimension_numbers = #stablehlo.gather<offset_dims = [0], collapsed_slice_dims = [1], start_index_map = [1], index_vector_dim = 1>} : (tensor<2x3xui64>, tensor<4xi32>) -> tensor<2x4xui64>
    %41 = stablehlo.constant dense<0> : tensor<ui64>
    %42 = "stablehlo.broadcast_in_dim"(%37) {broadcast_dimensions = array<i64>} : (tensor<i1>) -> tensor<2x4xi1>
    %43 = "stablehlo.broadcast_in_dim"(%41) {broadcast_dimensions = array<i64>} : (tensor<ui64>) -> tensor<2x4xui64>
    %44 = "stablehlo.select"(%42, %40, %43) : (tensor<2x4xi1>, tensor<2x4xui64>, tensor<2x4xui64>) -> tensor<2x4xui64>
    %45 = "stablehlo.convert"(%31) : (tensor<i32>) -> tensor<i64>
    %46 = "stablehlo.compare"(%21, %45) {comparison_direction = #stablehlo<comparison_direction GT>} : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %47 = "stablehlo.compare"(%21, %16) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %48 = "stablehlo.or"(%47, %46) : (tensor<i1>, tensor<i1>) -> tensor<i1>
    %49 = "stablehlo.compare"(%35, %12) {comparison_direction = #stablehlo<comparison_direction EQ>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %50 = "stablehlo.and"(%48, %49) : (tensor<i1>, tensor<i1>) -> tensor<i1>
    %51 = stablehlo.constant dense<5> : tensor<i32>
    %52 = "stablehlo.select"(%50, %51, %35) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32> loc("status 5: check: dynamic-update-slice(u64[<=2,<=4], u64[<=2,1], s32[], s32[]): dimension 1 of the update (1) is larger than the operand's (?)")
    %53 = "stablehlo.convert"(%arg5) : (tensor<i32>) -> tensor<i64>
    %54 = "stablehlo.minimum"(%31, %11) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %55 = "stablehlo.subtract"(%31, %54) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %56 = "stablehlo.convert"(%55) : (tensor<i32>) -> tensor<i64>
    %57 = "stablehlo.minimum"(%53, %56) : (tensor<i64>, tensor<i64>) -> tensor<i64>
    %58 = "stablehlo.iota"() {iota_dimension = 1 : i64} : () -> tensor<2x1xi32>
    %59 = "stablehlo.broadcast_in_dim"(%54) {broadcast_dimensions = array<i64>} : (tensor<i32>) -> tensor<2x1xi32>
    %60 = "stablehlo.compare"(%58, %59) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<2x1xi32>, tensor<2x1xi32>) -> tensor<2x1xi1>
    %61 = "stablehlo.dynamic_slice"(%44, %16, %57) {slice_sizes = array<i64: 2, 1>} : (tensor<2x4xui64>, tensor<i64>, tensor<i64>) -> tensor<2x1xui64>
    %62 = "stablehlo.select"(%60, %arg6, %61) : (tensor<2x1xi1>, tensor<2x1xui64>, tensor<2x1xui64>) -> tensor<2x1xui64>
    %63 = "stablehlo.dynamic_update_slice"(%44, %62, %16, %57) : (tensor<2x4xui64>, tensor<2x1xui64>, tensor<i64>, tensor<i64>) -> tensor<2x4xui64>
    %64 = "stablehlo.iota"() {iota_dimension = 0 : i64} : () -> tensor<2x4xi32>
    %65 = "stablehlo.broadcast_in_dim"(%14) {broadcast_dimensions = array<i64>} : (tensor<i32>) -> tensor<2x4xi32>
    %66 = "stablehlo.compare"(%64, %65) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi1>
    %67 = "stablehlo.iota"() {iota_dimension = 0 : i64} : () -> tensor<2x4xi32>
    %68 = "stablehlo.broadcast_in_dim"(%14) {broadcast_dimensions = array<i64>} : (tensor<i32>) -> tensor<2x4xi32>
    %69 = "stablehlo.compare"(%67, %68) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi1>
    %70 = "stablehlo.broadcast_in_dim"(%41) {broadcast_dimensions = array<i64>} : (tensor<ui64>) -> tensor<2x4xui64>
    %71 = "stablehlo.select"(%69, %63, %70) : (tensor<2x4xi1>, tensor<2x4xui64>, tensor<2x4xui64>) -> tensor<2x4xui64>
    %72 = "stablehlo.iota"() {iota_dimension = 1 : i64} : () -> tensor<2x4xi32>
    %73 = "stablehlo.broadcast_in_dim"(%31) {broadcast_dimensions = array<i64>} : (tensor<i32>) -> tensor<2x4xi32>
    %74 = "stablehlo.compare"(%72, %73) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi1>
    %75 = "stablehlo.and"(%66, %74) : (tensor<2x4xi1>, tensor<2x4xi1>) -> tensor<2x4xi1>
    %76 = "stablehlo.iota"() {iota_dimension = 1 : i64} : () -> tensor<2x4xi32>
    %77 = "stablehlo.broadcast_in_dim"(%31) {broadcast_dimensions = array<i64>} : (tensor<i32>) -> tensor<2x4xi32>
    %78 = "stablehlo.compare"(%76, %77) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi1>
    %79 = "stablehlo.broadcast_in_dim"(%41) {broadcast_dimensions = array<i64>} : (tensor<ui64>) -> tensor<2x4xui64>
    %80 = "stablehlo.select"(%78, %71, %79) : (tensor<2x4xi1>, tensor<2x4xui64>, tensor<2x4xui64>) -> tensor<2x4xui64>
    %81 = stablehlo.constant dense<0> : tensor<ui64>
    %82 = "stablehlo.broadcast_in_dim"(%81) {broadcast_dimensions = array<i64>} : (tensor<ui64>) -> tensor<2x4xui64>
    %83 = "stablehlo.select"(%75, %80, %82) : (tensor<2x4xi1>, tensor<2x4xui64>, tensor<2x4xui64>) -> tensor<2x4xui64>
    %84 = "stablehlo.reshape"(%8) : (tensor<i32>) -> tensor<1xi32>
    %85 = "stablehlo.reshape"(%10) : (tensor<i32>) -> tensor<1xi32>
    %86 = "stablehlo.concatenate"(%84, %85) {dimension = 0 : i64} : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
    %87 = stablehlo.constant dense<[2, 3, 4, 2, 1]> : tensor<5xi32>
    %88 = "stablehlo.compare"(%arg7, %87) {comparison_direction = #stablehlo<comparison_direction GT>} : (tensor<5xi32>, tensor<5xi32>) -> tensor<5xi1>
    %89 = stablehlo.constant dense<[2, 3, 4, 2, 1]> : tensor<5xi32>
    %90 = "stablehlo.compare"(%arg7, %89) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<5xi32>, tensor<5xi32>) -> tensor<5xi1>
    %91 = "stablehlo.or"(%90, %88) : (tensor<5xi1>, tensor<5xi1>) -> tensor<5xi1>
    %92 = stablehlo.constant dense<false> : tensor<i1>
    %93 = "stablehlo.reduce"(%91, %92) ({
    ^bb0(%arg94: tensor<i1>, %arg95: tensor<i1>):
      %96 = "stablehlo.or"(%arg94, %arg95) : (tensor<i1>, tensor<i1>) -> tensor<i1>
      stablehlo.return %96 : tensor<i1>
    }) {dimensions = array<i64: 0>} : (tensor<5xi1>, tensor<i1>) -> tensor<i1>
    %97 = "stablehlo.select"(%93, %11, %52) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32> loc("status 1: a size of an argument is not one that its parameter allows")
    return %14, %31, %83, %86, %97 : tensor<i32>, tensor<i32>, tensor<2x4xui64>, tensor<2xi32>, tensor<i32>
  }
}
