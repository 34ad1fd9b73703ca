# make install, make uninstall, make deb and make reference.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
SYSTEM_UNIT_DIR ?= $(PREFIX)/lib/systemd/system
# Under ~/.local, systemd looks in share and not in lib.
USER_UNIT_DIR ?= $(PREFIX)/$(if $(filter /usr /usr/local,$(PREFIX)),lib,share)/systemd/user

# SOURCE:DESTINATION
PROGRAMS = $(BUILD)/campaign:$(BINDIR)/campaign $(BUILD)/campaignd:$(BINDIR)/campaignd \
	docs/example/demo:$(DATADIR)/doc/campaignd/docs/example/demo
UNITS = $(foreach unit,campaignd.service campaignd.socket,systemd/$(unit):$(USER_UNIT_DIR)/$(unit)) \
	systemd/campaignd@.service:$(SYSTEM_UNIT_DIR)/campaignd@.service
TMPFILES = systemd/tmpfiles.conf:$(PREFIX)/lib/tmpfiles.d/campaignd.conf
DATA = $(BUILD)/campaign.1:$(DATADIR)/man/man1/campaign.1 docs/campaignd.8:$(DATADIR)/man/man8/campaignd.8 \
	$(TMPFILES) \
	client/campaign.bash:$(DATADIR)/bash-completion/completions/campaign \
	client/campaign.zsh:$(DATADIR)/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)/_campaign \
	$(foreach page,$(wildcard README.md docs/*.md docs/*/*.md docs/*.png docs/example/*.py docs/example/*.ini),$(page):$(DATADIR)/doc/campaignd/$(page))

.PHONY: install uninstall deb reference

$(BUILD)/campaign.1: $(BUILD)/campaign
	@$< --manual >$@

# The manual's reference of commands is the manual page, as Markdown. A test checks that it is current.
REFERENCE ?= docs/reference/commands.md
reference: $(BUILD)/campaign.1
	@mandoc -Tmarkdown $< >$<.md
	@{ echo '# Commands'; echo; echo '`make reference` writes this page from `man campaign`. Do not edit it.'; echo; \
		sed -e '1,/^# DESCRIPTION/d' -e '/^# SEE ALSO/,$$d' -e 's/^#/##/' $<.md; } | cat -s >$(REFERENCE)

# install(1) replaces a file rather than writing into it, so a running daemon keeps its own image.
install: all $(BUILD)/campaign.1
	@set -e; umask 022; \
	for pair in $(PROGRAMS); do install -D -m 755 $${pair%%:*} "$(DESTDIR)$${pair#*:}"; done; \
	for pair in $(UNITS) $(DATA); do install -D -m 644 $${pair%%:*} "$(DESTDIR)$${pair#*:}"; done; \
	for pair in $(UNITS); do sed -i 's|@BINDIR@|$(BINDIR)|' "$(DESTDIR)$${pair#*:}"; done
	@echo "Installed in $(DESTDIR)$(PREFIX)."

uninstall:
	@for pair in $(PROGRAMS) $(UNITS) $(DATA); do rm -f "$(DESTDIR)$${pair#*:}"; done
	@rm -rf "$(DESTDIR)$(DATADIR)/doc/campaignd"
	@echo "Removed from $(DESTDIR)$(PREFIX). Campaigns stay in each user's state folder."

deb: all
	@tests/packages install deb
	@rm -rf $(BUILD)/deb
	@$(MAKE) install PREFIX=/usr SYSTEM_UNIT_DIR=/lib/systemd/system DESTDIR=$(BUILD)/deb/root >/dev/null
	@systemd/make-deb $(BUILD)/deb $(BUILD)
