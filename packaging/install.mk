# make install, and the files that are generated into the tree.

.PHONY: install docs results

PREFIX ?= /usr/local
target  = '$(DESTDIR)$(PREFIX)'

# Our UCX stays under lib/chaos, where only a job that chaos starts finds it.
install: all
	install -d $(target)/bin $(target)/lib/pkgconfig $(target)/libexec $(target)/share/chaos $(target)/include
	install $(CHAOS) $(target)/bin
	cp -RP --remove-destination $(LIBDIR) $(target)/lib
	cp -RP --remove-destination $(BUILD)/libexec/chaos $(target)/libexec
	cp -RP $(BUILD)/share/chaos $(target)/share
	install -m 644 injector/include/chaos.h $(target)/include
	install -m 644 bats/chaos.bash $(target)/share/chaos
	install -d $(target)/share/man/man1
	{ cat docs/chaos.1.in; $(CHAOS) reference man-commands; echo .SH FAULTS; \
	    $(CHAOS) reference man-faults; } >$(target)/share/man/man1/chaos.1
	sed 's/@VERSION@/$(VERSION)/' packaging/chaos.pc.in >$(target)/lib/pkgconfig/chaos.pc

docs: $(CHAOS)
	$(CHAOS) reference markdown >docs/reference.md

results: all
	results/update.sh $(CHAOS) $(BUILD)/results
