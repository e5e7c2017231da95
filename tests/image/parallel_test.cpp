#include "image/driver.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <stdexcept>
#include <thread>
#include <vector>

namespace isopleth {
namespace {

TEST(RunTasks, RunsEachTaskOnceWithWorkerZeroOnTheCallingThread) {
  const auto caller = std::this_thread::get_id();
  for (const int workers : {1, 2, 7}) {
    std::vector<std::atomic<int>> runs(1000);
    run_tasks(1000, workers, [&](std::int64_t index, int worker) {
      ++runs[index];
      EXPECT_LT(worker, workers);
      EXPECT_TRUE(worker != 0 || std::this_thread::get_id() == caller);
    });
    for (const auto& count : runs) EXPECT_EQ(count, 1);
  }
}

TEST(RunTasks, StopsAtAnException) {
  std::atomic<int> started = 0;
  const auto fail = [&](std::int64_t, int) {
    ++started;
    throw std::range_error("stop");
  };
  EXPECT_THROW(run_tasks(1000, 3, fail), std::range_error);
  EXPECT_LE(started, 3);
}

}  // namespace
}  // namespace isopleth
