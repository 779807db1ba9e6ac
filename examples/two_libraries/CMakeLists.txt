add_library(by_hand SHARED by_hand.cu)
# For the Arrow structs alone. It links nothing of nock's.
target_include_directories(by_hand PRIVATE ${PROJECT_SOURCE_DIR}/include)

add_library(with_nock SHARED with_nock.c)
target_link_libraries(with_nock PRIVATE nock::nock CUDA::cudart_static)

add_executable(two_libraries main.c)
target_include_directories(two_libraries PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(two_libraries PRIVATE by_hand with_nock)
nock_warnings(with_nock)
nock_warnings(two_libraries)

add_test(NAME TwoLibrariesExample COMMAND two_libraries)
set_tests_properties(TwoLibrariesExample PROPERTIES SKIP_RETURN_CODE 77)
