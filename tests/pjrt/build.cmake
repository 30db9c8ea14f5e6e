add_dependencies(test_pjrt dynhlo_pjrt)
target_compile_definitions(test_pjrt PRIVATE PLUGIN="$<TARGET_FILE:dynhlo_pjrt>")
