# make          build/campaignd and build/campaign
# make demo     a small campaign, start to finish
# make test     unit and end-to-end tests, and the simulator
# docs/internals/testing.md lists the other targets.

BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3
MAKEFLAGS += $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc)) --no-print-directory

LIBRARIES := libuv libcjson sqlite3 libsystemd libmd libpcre2-8 expat libdw libcmark-gfm yaml-0.1 zlib
# GLib is not linked: common/zone.c loads it when it first needs a time zone.
GLIB_HEADERS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I glib-2.0 2>/dev/null))
# Nor is libmicrohttpd, which client/web_server.c loads for `campaign web`.
# Callbacks have the parameters that libuv gives them.
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wno-unused-parameter
# The simulator loads the same objects as a shared library.
COMPILE_FLAGS = -std=gnu11 -D_GNU_SOURCE -I. $(GLIB_HEADERS) -DCATCHER_PATH='"$(CATCHER)"' -DCTEST_GATE_PATH='"$(CTEST_GATE)"' -fPIC -fno-semantic-interposition $(WARNINGS) $(CPPFLAGS) $(CFLAGS)
LINK_LIBRARIES = -Wl,--as-needed $(shell pkg-config --libs $(LIBRARIES) 2>/dev/null) -ldl -lm -pthread

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
SHARED := $(wildcard common/*.c proto/*.c)
CATCHER = $(BUILD)/catcher.so
CTEST_GATE = $(BUILD)/ctest_gate.so
DAEMON := $(filter-out daemon/stacks/catcher/%,$(wildcard daemon/*/*.c daemon/*/*/*.c))
CLIENT := $(wildcard client/*.c)

.PHONY: all clean have-libraries
all: $(BUILD)/campaignd $(BUILD)/campaign

have-libraries:
	@tests/packages check build

$(BUILD)/obj/%.o: %.c | have-libraries
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) $(COMPILE_FLAGS) -MMD -MP -c $< -o $@
	@sed -n 's|^EMBED_FILE(.*"\(.*\)");|$@: \1\n\1:|p' $< >>$(@:.o=.d)

# Tests load it, so it takes no sanitizer; and it runs on a small signal stack, so it binds nothing late.
$(CATCHER): $(wildcard daemon/stacks/catcher/*.c) daemon/stacks/crash.h | have-libraries
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -I. $(WARNINGS) -O2 -s -shared -fPIC -Wl,-z,now $(filter %.c,$^) -ldl -pthread -o $@
$(call objects,daemon/stacks/crash.c): $(CATCHER)

# ctest loads it, so it takes no sanitizer either.
$(CTEST_GATE): daemon/framework/native/preload/ctest_gate.c daemon/framework/native/ctest_gate.h | have-libraries
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -I. $(WARNINGS) -O2 -s -shared -fPIC $< -ldl -o $@
$(call objects,daemon/framework/native/ctest_process.c): $(CTEST_GATE)

$(call objects,daemon/framework/pytest/plugin_bundle.c): $(wildcard daemon/framework/pytest/campaignd_plugin/*.py)

$(call objects,daemon/report/page_text.c): $(wildcard daemon/report/page/*)

$(BUILD)/shared.a: $(call objects,$(SHARED))
$(BUILD)/daemon.a: $(call objects,$(DAEMON))
$(BUILD)/%.a:
	@rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/campaignd: $(call objects,$(wildcard daemon/*.c)) $(BUILD)/daemon.a $(BUILD)/shared.a
$(BUILD)/campaign: $(call objects,$(CLIENT)) $(BUILD)/shared.a
$(BUILD)/campaignd $(BUILD)/campaign:
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LINK_LIBRARIES) -o $@

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
-include tests/tests.mk
-include systemd/install.mk
-include systemd/portable/portable.mk
