// This is the entry point of every C++ test program. It takes GoogleTest's flags and, as its one
// argument, a folder of tests/cpp to which it limits the run.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <iostream>
#include <string>

namespace {

/// Leaves out each case that is written outside `folder`. Returns false if a case is written
/// outside a source file, since the folder of a header may have no ctest entry.
bool select_folder(const std::string& folder) {
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  std::string filter = GTEST_FLAG_GET(filter);
  if (filter.find('-') == std::string::npos) filter += '-';
  for (int i = 0; i < all.total_test_suite_count(); ++i) {
    const testing::TestSuite& suite = *all.GetTestSuite(i);
    for (int j = 0; j < suite.total_test_count(); ++j) {
      const testing::TestInfo& test = *suite.GetTestInfo(j);
      const std::filesystem::path file = test.file();
      const std::string name = std::string{suite.name()} + '.' + test.name();
      if (file.extension() != ".cpp") {
        std::cerr << name << " must be written in a *_test.cpp file, not in " << file << ".\n";
        return false;
      }
      if (!file.parent_path().string().ends_with("tests/cpp/" + folder)) filter += ':' + name;
    }
  }
  GTEST_FLAG_SET(filter, filter);
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  if (argc > 1 && !select_folder(argv[1])) return 1;
  if (RUN_ALL_TESTS() != 0) return 1;
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  if (all.test_to_run_count() == 0) {
    std::cerr << "No test was selected.\n";
    return 1;
  }
  return all.skipped_test_count() == all.test_to_run_count() ? NOCK_TEST_SKIPPED : 0;
}
