add_dependencies(test_tools dynhlo)
