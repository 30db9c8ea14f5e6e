// Keeps the positive elements of an array. cgo reads the headers as they are.
//
//	go run main.go
package main

// #cgo pkg-config: dynhlo
// #include <dynhlo/dynhlo.h>
// #include <stdlib.h>
import "C"

import (
	"fmt"
	"log"
	"unsafe"
)

func check(err *C.hlo_error) {
	if err != nil {
		log.Fatal(C.GoString(C.hlo_error_message(err)))
	}
}

func main() {
	b := C.hlo_builder_new(nil, nil)
	defer C.hlo_builder_free(b)
	shape := C.CString("f32[<=1000]")
	defer C.free(unsafe.Pointer(shape))
	x := C.hlo_parameter(b, 0, C.hlo_shape_of(b, shape), nil)
	kept := C.hlo_boolean_mask(b, x, C.hlo_gt(b, x, C.hlo_constant_float(b, C.HLO_F32, 0)), 0)

	var module *C.hlo_module
	check(C.hlo_build(b, kept, &module))
	defer C.hlo_module_release(module)
	var executable *C.hlo_executable
	check(C.hlo_compile(module, nil, &executable))
	defer C.hlo_executable_release(executable)

	values := []float32{3, -1, 4, -1.5, 5}
	size := C.int64_t(len(values))
	var argument, result *C.hlo_literal
	check(C.hlo_literal_new(C.HLO_F32, &size, 1, unsafe.Pointer(&values[0]), &argument))
	defer C.hlo_literal_release(argument)
	check(C.hlo_run(executable, &argument, 1, nil, &result))
	defer C.hlo_literal_release(result)

	count := *C.hlo_shape_dims(C.hlo_literal_shape(result))
	fmt.Println(unsafe.Slice((*float32)(C.hlo_literal_data(result)), count))
}
