add_executable(nock_import_fuzzer import_fuzzer.cpp ../cpp/support/host_array.cpp
               ../cpp/support/random_array.cpp)
target_include_directories(nock_import_fuzzer PRIVATE ../cpp)
target_link_libraries(nock_import_fuzzer PRIVATE nock_objects)
target_compile_options(nock_objects PRIVATE -fsanitize=fuzzer-no-link)
target_link_options(nock_import_fuzzer PRIVATE -fsanitize=fuzzer)
add_test(NAME Fuzz COMMAND nock_import_fuzzer -seed=1 -runs=6000 -max_total_time=30 -max_len=128 -timeout=20
         -dict=${CMAKE_CURRENT_SOURCE_DIR}/formats.dict -verbosity=0)
