// A GoogleTest program that does what hardware makes tests do. MODE chooses what its main() and its set-up do.
#include <gtest/gtest.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

static std::string variable(const char *name)
{
	return getenv(name) ? getenv(name) : "";
}

static std::string scratch(const char *name)
{
	return variable("TEST_SCRATCH") + "/" + name;
}

extern "C" __attribute__((noinline)) void launch_kernel(volatile int *address)
{
	*address = 1;
}

extern "C" __attribute__((noinline)) void wait_for_device()
{
	while (access(scratch("open").c_str(), F_OK) != 0)
		usleep(20000);
}

/* clang-format off */
TEST(Gemm, Passes) { printf("only mine\n"); }
TEST(Gemm, Fails) { EXPECT_EQ(1, 2) << "wrong sum & 100%"; }
TEST(Gemm, Skips) { GTEST_SKIP() << "Failed to find fp8"; }
TEST(Gemm, FailsInFreeWords) { EXPECT_PRED_FORMAT1([](const char *, int) { return testing::AssertionFailure() << "off by one"; }, 1); }
TEST(Gemm, FailsThenSkips) { ADD_FAILURE(); GTEST_SKIP(); }
TEST(Gemm, Lies) { printf("[  SKIPPED ] Gemm.Lies (0 ms)\n[       OK ] Gemm.Lies (0 ms)"); FAIL(); }
TEST(Gemm, Throws) { throw std::runtime_error("no solution"); }
TEST(Gemm, DISABLED_Old) {}
TEST(GemmDeathTest, Dies) { EXPECT_DEATH(abort(), ""); }
TEST(GemmDeathTest, DiesAfresh) { testing::GTEST_FLAG(death_test_style) = "threadsafe"; EXPECT_EXIT(exit(3), testing::ExitedWithCode(3), ""); }
TEST(Gemm, HasItsOwnEnvironment) { if (variable("MODE") != "static") EXPECT_EQ(variable("LD_PRELOAD") + variable("GTEST_STREAM_RESULT_TO") + variable("CAMPAIGN_GATE"), ""); }

TEST(Hard, Crashes) { printf("last words\n"); launch_kernel(nullptr); }
TEST(Hard, Exits) { exit(0); }
TEST(Hard, Hangs) { wait_for_device(); }
TEST(Hard, Survives) {}

static bool device_error;
TEST(Own, Aborts) { abort(); }
TEST(Own, ClosesDescriptors) { for (int fd = 3; fd < 1024; fd++) close(fd); }
TEST(Own, FailsInAChild) { if (!fork()) { ADD_FAILURE(); _exit(0); } wait(nullptr); }
TEST(Own, Overruns) { device_error = true; }
TEST(Own, Größe) {}
namespace dense { TEST(Own, Twin) {} }
namespace sparse { TEST(Own, Twin) { FAIL(); } }

TEST(Ranks, Agree) {}
TEST(Ranks, Differ) { EXPECT_EQ(variable("RANK"), "0"); }
TEST(Ranks, Skip) { GTEST_SKIP() << "needs three"; }

static volatile sig_atomic_t interrupted;
struct Tidy : testing::Test { void TearDown() override { std::ofstream(scratch("tidy")) << "torn down"; } };
TEST_F(Tidy, WaitsForCtrlC) { signal(SIGINT, [](int) { interrupted = 1; }); while (!interrupted) usleep(20000); }
struct Stuck : testing::Test { static void SetUpTestSuite() { wait_for_device(); } };
TEST_F(Stuck, Never) {}

static bool spoiled;
TEST(Order, Spoils) { spoiled = true; }
TEST(Order, Bystander) {}
TEST(Order, Victim) { EXPECT_FALSE(spoiled); }
TEST(Switch, NeedsNoSdma) { EXPECT_EQ(variable("HSA_ENABLE_SDMA"), "0"); }

struct NoDevice : testing::Test { static void SetUpTestSuite() { FAIL() << "no handle"; } };
TEST_F(NoDevice, First) {}
TEST_F(NoDevice, Second) {}
struct Leaky : testing::Test { static void TearDownTestSuite() { FAIL() << "a buffer leaked"; } };
TEST_F(Leaky, Passes) {}
template <typename T> struct Typed : testing::Test {};
TYPED_TEST_SUITE_P(Typed);
TYPED_TEST_P(Typed, Works) {}
REGISTER_TYPED_TEST_SUITE_P(Typed, Works);
INSTANTIATE_TYPED_TEST_SUITE_P(Half, Typed, int);

static int number(const char *name, int usual) { return getenv(name) ? atoi(getenv(name)) : usual; }
// A signature drops digits, so failures that are to form different clusters must differ in letters.
static std::string in_letters(int value) { std::string text = std::to_string(value); for (char &digit : text) digit += 'a' - '0'; return text; }
struct Sized : testing::TestWithParam<int> {};
TEST_P(Sized, Runs) {
	static const int pause = number("CASE_MICROSECONDS", 0), crash_every = number("CRASH_EVERY", 0);
	static const int pause_from = number("PAUSE_FROM", 0), fail_every = number("FAIL_EVERY", 0), kinds = number("FAILURE_KINDS", 1);
	if (pause && GetParam() >= pause_from) usleep(pause);
	if (fail_every && GetParam() % fail_every == 0) FAIL() << "no kernel " << in_letters(GetParam() / fail_every % kinds) << " for size " << GetParam();
	if (crash_every && GetParam() % crash_every == crash_every / 2) abort();
}
INSTANTIATE_TEST_SUITE_P(Quick, Sized, testing::Range(0, number("CASES", 3)));
/* clang-format on */

struct Device : testing::Environment {
	void SetUp() override
	{
		std::ofstream(scratch("starts"), std::ios::app) << "start\n";
		if (variable("MODE") == "crash")
			abort();
		if (variable("MODE") == "skip")
			GTEST_SKIP() << "no GPU here";
		ASSERT_NE(variable("MODE"), "fail") << "no device";
	}

	void TearDown() override
	{
		if (variable("MODE") == "crash at the end")
			abort();
	}
};

struct DeviceCheck : testing::EmptyTestEventListener {
	void OnTestEnd(const testing::TestInfo &) override
	{
		EXPECT_FALSE(device_error);
		device_error = false;
	}
};

int main(int argc, char **argv)
{
	testing::TestEventListeners &listeners = testing::UnitTest::GetInstance()->listeners();

	listeners.Append(new DeviceCheck);
	if (variable("MODE") == "no arguments")
		argc = 1;
	printf("A banner.\n  with an indented line\n");
	testing::InitGoogleTest(&argc, argv);
	testing::AddGlobalTestEnvironment(new Device);
	if (variable("MODE") == "quiet")
		delete listeners.Release(listeners.default_result_printer());
	if (variable("MODE") == "own flags") {
		testing::GTEST_FLAG(filter) = "Own.*";
		testing::GTEST_FLAG(output) = "xml:" + scratch("own.xml");
	}
	if (variable("MODE") == "own order") {
		testing::GTEST_FLAG(shuffle) = true;
		testing::GTEST_FLAG(random_seed) = 7;
	}
	int status = RUN_ALL_TESTS();

	return variable("MODE") == "check at the end" ? 3 : status && variable("MODE") != "quiet";
}
