// A GoogleTest program that reads what it is to do from the file "plan", so that no seed needs a compiler.
// Each line of the plan has a place and then the steps to take there, with tabs between them. A place is "main", "end",
// "exit", "listener", "global set-up", "global teardown", "set-up SUITE", "teardown SUITE" or "test SUITE.NAME".

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <sstream>

using Steps = std::vector<std::string>;

static std::map<std::string, Steps> places;
static std::map<std::string, int> counts;
static sockaddr_in server_address;

static void listen_on_loopback()
{
	int server = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof server_address;
	server_address = { .sin_family = AF_INET, .sin_port = 0, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	ASSERT_EQ(bind(server, (sockaddr *)&server_address, size), 0);
	ASSERT_EQ(getsockname(server, (sockaddr *)&server_address, &size), 0);
	ASSERT_EQ(listen(server, 16), 0);
}

static void connect_to_server()
{
	ASSERT_NE(server_address.sin_port, 0);
	int client = socket(AF_INET, SOCK_STREAM, 0);
	EXPECT_EQ(connect(client, (sockaddr *)&server_address, sizeof server_address), 0);
	close(client);
}

static void fork_and_wait()
{
	fflush(nullptr);
	pid_t child = fork();
	if (!child)
		_exit(0);
	EXPECT_EQ(waitpid(child, nullptr, 0), child);
}

static void take_step(const std::string &verb, const std::string &word)
{
	auto &listeners = testing::UnitTest::GetInstance()->listeners();
	if (verb == "fail")
		ADD_FAILURE() << word;
	else if (verb == "fatal")
		FAIL() << word;
	else if (verb == "skip")
		GTEST_SKIP() << word;
	else if (verb == "throw")
		throw std::runtime_error(word);
	else if (verb == "print")
		fputs(word.c_str(), stdout);
	else if (verb == "set")
		counts[word]++;
	else if (verb == "clear")
		counts[word] = 0;
	else if (verb == "need")
		EXPECT_GT(counts[word], 0) << word;
	else if (verb == "forbid")
		EXPECT_EQ(counts[word], 0) << word;
	else if (verb == "exit-if") {
		fflush(nullptr);
		if (counts[word])
			_exit(3);
	} else if (verb == "shell")
		EXPECT_EQ(system(word.c_str()), 0) << word;
	else if (verb == "dies")
		EXPECT_DEATH(abort(), "");
	else if (verb == "survives")
		EXPECT_DEATH((void)0, "");
	else if (verb == "fork")
		fork_and_wait();
	else if (verb == "listen")
		listen_on_loopback();
	else if (verb == "connect")
		connect_to_server();
	else if (verb == "group")
		EXPECT_EQ(setpgid(0, 0), 0);
	else if (verb == "close")
		closefrom(3);
	else if (verb == "filter")
		testing::GTEST_FLAG(filter) = word;
	else if (verb == "quiet")
		delete listeners.Release(listeners.default_result_printer());
	else
		abort();
}

static void take_steps(const Steps &steps)
{
	for (const auto &step : steps) {
		size_t space = step.find(' ');
		take_step(step.substr(0, space), space == std::string::npos ? "" : step.substr(space + 1));
	}
}

class Planned : public testing::Test
{
      public:
	explicit Planned(Steps steps) : steps(std::move(steps))
	{
	}
	static std::string suite()
	{
		return testing::UnitTest::GetInstance()->current_test_suite()->name();
	}
	static void SetUpTestSuite()
	{
		take_steps(places["set-up " + suite()]);
	}
	static void TearDownTestSuite()
	{
		take_steps(places["teardown " + suite()]);
	}
	void TestBody() override
	{
		take_steps(steps);
	}

      private:
	Steps steps;
};

class Global : public testing::Environment
{
	void SetUp() override
	{
		take_steps(places["global set-up"]);
	}
	void TearDown() override
	{
		take_steps(places["global teardown"]);
	}
};

// Like a leak checker, it can fail a test after the test's body has returned.
class Listener : public testing::EmptyTestEventListener
{
	void OnTestEnd(const testing::TestInfo &) override
	{
		take_steps(places["listener"]);
	}
};

static void read_plan()
{
	std::ifstream plan("plan");
	int number = 1;
	for (std::string line; std::getline(plan, line); number++) {
		std::istringstream fields(line);
		std::string place;
		Steps steps;
		std::getline(fields, place, '\t');
		for (std::string step; std::getline(fields, step, '\t');)
			steps.push_back(step);
		if (place.rfind("test ", 0) == 0) {
			size_t dot = place.find('.');
			testing::RegisterTest(place.substr(5, dot - 5).c_str(), place.substr(dot + 1).c_str(), nullptr,
					      nullptr, "plan", number, [steps] { return new Planned(steps); });
		} else {
			places[place].insert(places[place].end(), steps.begin(), steps.end());
		}
	}
}

int main(int argc, char **argv)
{
	read_plan();
	testing::InitGoogleTest(&argc, argv);
	testing::AddGlobalTestEnvironment(new Global);
	testing::UnitTest::GetInstance()->listeners().Append(new Listener);
	atexit([] { take_steps(places["exit"]); });
	take_steps(places["main"]);
	int status = RUN_ALL_TESTS();
	take_steps(places["end"]);
	return status;
}
