add_executable(round_trip round_trip.cpp)
target_link_libraries(round_trip PRIVATE nock::nock)
nock_warnings(round_trip)
add_test(NAME RoundTripExample COMMAND round_trip)

if(NOCK_CUDA)
  add_subdirectory(two_libraries)
endif()
