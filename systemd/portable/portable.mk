# make portable, and make test-portable.
#
# This machine's compiler builds the programs against the glibc and the libraries in systemd/portable/packages. They then run
# on the image's own glibc, as the GPU runtime that they load must.

PORTABLE := $(BUILD)/portable
PORTABLE_BASE ?= $(BUILD)/portable-base
PORTABLE_TOOLS := $(BUILD)/portable-tools
OLDEST_GLIBC := $(shell sed -n 's/^sysroot_linux-64=//p' systemd/portable/packages)
SYSROOT := $(abspath $(PORTABLE_BASE))/x86_64-conda-linux-gnu/sysroot
# The libraries that we load with dlopen and that an image need not have. The others are read from the programs.
LOADED_LATER := libglib-2.0.so.0 libmicrohttpd.so.12

.PHONY: portable test-portable

# Installs the packages that the prerequisite lists, in builds that run on the oldest glibc and on any processor.
define create_environment
@[ "$$(uname -m)" = x86_64 ] || { echo "The portable folder is built only on and for x86-64." >&2 && exit 1; }
@command -v micromamba >/dev/null || { echo "This needs micromamba, for the conda-forge packages in $<." >&2 && exit 1; }
@echo "Installing the packages in $< from conda-forge, into $(@D)"
@rm -rf $(@D)
@CONDA_OVERRIDE_GLIBC=$(OLDEST_GLIBC) CONDA_OVERRIDE_ARCHSPEC=x86_64 \
	micromamba create -q -y -p $(abspath $(@D)) --override-channels -c conda-forge -f $<
endef

# A package without headers also lacks the name that the linker looks for, which would then find this machine's copy.
# A header of cmark-gfm includes config.h for bool, and its package leaves that file out.
$(PORTABLE_BASE)/complete: systemd/portable/packages
	$(create_environment)
	@cd $(@D)/lib && for library in *.so.[0-9]; do [ -e $${library%.*} ] || ln -s $$library $${library%.*}; done
	@echo '#include <stdbool.h>' >$(@D)/include/config.h
	@touch $@

$(PORTABLE_TOOLS)/complete: tests/portable/packages
	$(create_environment)
	@touch $@

# The objects are kept inside the base, so that they go when it changes, and the programs there find its libraries.
portable: $(PORTABLE_BASE)/complete
	@tests/packages install build portable
	@rm -rf $(PORTABLE).new
	@$(MAKE) FOR_PORTABLE=1 PORTABLE_BASE=$(PORTABLE_BASE) BUILD=$(PORTABLE_BASE)/build install-portable FOLDER=$(PORTABLE).new
	@rm -rf $(PORTABLE) && mv $(PORTABLE).new $(PORTABLE)
	@echo "$(PORTABLE) runs on glibc $(OLDEST_GLIBC) or later. Mount it anywhere, and run bin/campaign."

test-portable: portable $(PORTABLE_TOOLS)/complete
	@tests/packages install test
	CAMPAIGN_BUILD=$(BUILD) $(PYTEST) tests/portable $(SELECT)

ifdef FOR_PORTABLE
# These are in CC because the libraries that tests preload take no other flags. Without -B, gcc would link this
# machine's start files. With -z defs, a call that the old glibc lacks fails now, and not inside a test.
override CC += --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib64 -include systemd/portable/old_glibc.h -Wl,-z,defs
override CPPFLAGS += -isystem $(PORTABLE_BASE)/include -idirafter /usr/include
# RPATH, unlike RUNPATH, is searched before the image's LD_LIBRARY_PATH. Unlike that variable, no test inherits it.
override LDFLAGS += -L$(PORTABLE_BASE)/lib -Wl,-rpath-link,$(abspath $(PORTABLE_BASE))/lib:$(SYSROOT)/lib64 \
	-Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib'
# glibc's iconv reads UTF-16 through modules that a small image leaves out.
LINK_LIBRARIES += -liconv

$(BUILD)/campaignd $(BUILD)/campaign: $(call objects,systemd/portable/old_glibc.c)
$(CATCHER): systemd/portable/old_glibc.c

# The files for systemd are left out, since they work only at fixed paths.
.PHONY: install-portable
install-portable: all
	@$(MAKE) install PREFIX= DESTDIR=$(FOLDER) UNITS= TMPFILES= >/dev/null
	@strip $(FOLDER)/bin/*
	@$(PYTHON) -B systemd/portable/add_libraries.py $(FOLDER) --base $(PORTABLE_BASE) --sysroot $(SYSROOT) \
		--glibc $(OLDEST_GLIBC) --also $(LOADED_LATER) --data tzdata
	@mkdir -p $(FOLDER)/share/campaignd && cp -RL $(PORTABLE_BASE)/share/zoneinfo $(FOLDER)/share/campaignd/
	@chmod -R u+w,go=rX $(FOLDER)
endif
