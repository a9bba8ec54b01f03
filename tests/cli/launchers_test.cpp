// Other launchers are stood in for by the variables that they give each process.

#include <filesystem>

#include <edgefuse/core/cpu/cores.h>
#include <edgefuse/core/io/files.h>

#include "cli/program.h"
#include "support/checks.h"

namespace edgefuse::testing {
namespace {

Outcome train_under(const std::string& launcher, const std::string& flags = "") {
  return run_edgefuse(
      "train --dataset generated --device cpu --model sage --hidden 4 --mode eager --epochs 1 " +
          flags,
      launcher);
}

// They talk through shared memory and loopback alone.
std::string open_mpirun(const std::string& flags) {
  return "OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1 OMPI_MCA_oob_tcp_if_include=lo "
         "mpirun --allow-run-as-root --oversubscribe " +
         flags;
}

TEST(Launchers, WhoseProcessesWouldEachTrainAloneAreRefused) {
  const detail::TemporaryFolder folder;
  const std::string out = folder.path() / "model.h5";
  for (const auto& [variables, cause] :
       {std::pair{"PMI_SIZE=2 PMI_RANK=0", "not Open MPI's started 2 processes"},
        {"SLURM_NTASKS=4 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0", "srun started 4 processes"},
        {"SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=1 SLURM_PTY_PORT=1", "srun started 4 processes"}}) {
    const Outcome outcome = train_under(variables, "--out " + out);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_TRUE(contains(outcome.err, cause));
    EXPECT_TRUE(contains(outcome.err, "Open MPI's mpirun"));
    EXPECT_FALSE(std::filesystem::exists(out));
  }
}

TEST(Launchers, OfOneProcessTrain) {
  for (const char* variables : {"SLURM_NTASKS=4 SLURM_PROCID=0",  // A batch script.
                                "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 SLURM_PTY_PORT=1",
                                "SLURM_NTASKS=1 SLURM_STEP_NUM_TASKS=1 PMI_SIZE=1"}) {
    const Outcome outcome = train_under(variables);
    EXPECT_EQ(outcome.status, 0) << variables << ": " << outcome.err;
  }
}

TEST(ProcessesOfMpirun, SayIfEachIsBoundToOneCore) {
  if (!EDGEFUSE_TEST_MPI) GTEST_SKIP() << "built without Open MPI";
  if (detail::cores_in_affinity_mask() < 2) GTEST_SKIP() << "only one core";
  const Outcome bound = train_under(open_mpirun("-n 2 --bind-to hwthread"), "--fanout 2");
  EXPECT_EQ(bound.status, 0) << bound.err;
  EXPECT_TRUE(contains(bound.err, "each process is bound to 1 of"));
  EXPECT_TRUE(contains(bound.err, "--bind-to none"));
  const Outcome unbound = train_under(open_mpirun("-n 2 --bind-to none"), "--fanout 2");
  EXPECT_EQ(unbound.status, 0) << unbound.err;
  EXPECT_FALSE(contains(unbound.err, "is bound to 1 of"));
}

// As when the program was built with another MPI, in which each process is a job of its own.
TEST(ProcessesOfMpirun, ThatCannotJoinEachOtherAreRefused) {
  if (!EDGEFUSE_TEST_MPI) GTEST_SKIP() << "built without Open MPI";
  const Outcome outcome = train_under(open_mpirun("-n 1 env OMPI_COMM_WORLD_SIZE=2"));
  EXPECT_NE(outcome.status, 0);
  EXPECT_TRUE(contains(outcome.err, "started 2 processes, but this one could join only 1"));
}

}  // namespace
}  // namespace edgefuse::testing
