# Installing and packaging, and the files that are generated into the tree.

.PHONY: install dist deb docs results support

PREFIX ?= /usr/local
target  = '$(DESTDIR)$(PREFIX)'
PACKAGE := chaos-$(VERSION)
DEB_ROOT := $(BUILD)/deb

# $(call put,MODE,FOLDER,FILES)
put = install -D -m $(1) -t $(target)/$(2) $(3)
# $(call put_output,FILE,COMMAND)
put_output = text=$$($(2)) && printf '%s\n' "$$text" | install -D -m 644 /dev/stdin $(target)/$(1)
# $(call put_tree,FOLDER): what `make` left there, in place of an earlier install's.
put_tree = rm -rf $(target)/$(1) && install -d $(target)/$(dir $(1)) && \
	cp -RP $(BUILD)/$(1) $(target)/$(1) && chmod -R u=rwX,go=rX $(target)/$(1)

# Our UCX stays under lib/chaos, where only a job that chaos starts finds it.
install: all
	$(call put,755,bin,$(CHAOS))
	$(call put_tree,lib/chaos)
	$(call put_tree,libexec/chaos)
	$(call put,644,include,injector/include/chaos.h)
	$(call put,644,share/chaos,bats/chaos.bash)
	$(call put,644,share/chaos/scenarios,$(SCENARIOS))
	$(call put,755,share/chaos/jobs,$(wildcard mpi-jobs/*.sh mpi-jobs/*.sbatch))
	$(call put,644,share/doc/chaos,CHANGELOG.md LICENSE NOTICE README.md)
	$(call put,644,share/doc/chaos/docs,$(wildcard docs/*.md docs/*.png))
	$(call put,644,share/doc/chaos/docs/examples,$(wildcard docs/examples/*))
	$(call put,644,share/doc/chaos/results,$(wildcard results/*.md results/*.txt))
	$(call put,644,share/doc/chaos/bats,bats/chaos.bash)
	$(call put,644,share/doc/chaos/bats/example,bats/example/my_job.bats)
	$(call put,755,share/doc/chaos/mpi-jobs,mpi-jobs/sweep-ranks.sh)
	$(call put,644,share/man/man3,docs/chaos_loop.3)
	$(call put_output,share/man/man1/chaos.1,sed '/^.SH EXIT/$(COMMA)$$d' docs/chaos.1.in && \
	    $(CHAOS) reference man && sed -n '/^.SH EXIT/$(COMMA)$$p' docs/chaos.1.in)
	$(call put_output,lib/pkgconfig/chaos.pc,sed 's/@VERSION@/$(VERSION)/' packaging/chaos.pc.in)
	$(call put_output,share/bash-completion/completions/chaos,cat packaging/completion.bash)
	$(call put_output,share/modulefiles/chaos/$(VERSION),cat packaging/modulefile)

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/$(PACKAGE).tar.gz --transform 's,^,$(PACKAGE)/,' --owner 0 --group 0 --sort name \
	    .ci .clang-format .clang-tidy .shellcheckrc .gitignore GNUmakefile CHANGELOG.md LICENSE NOTICE README.md \
	    applications arch bats bench docs faults injector mpi-jobs packaging protocol results runner

deb: all
	rm -rf $(DEB_ROOT)
	umask 022 && $(MAKE) -s install DESTDIR=$(DEB_ROOT) PREFIX=/usr && mkdir $(DEB_ROOT)/DEBIAN
	cat LICENSE NOTICE | install -m 644 /dev/stdin $(DEB_ROOT)/usr/share/doc/chaos/copyright
	sed "s/@VERSION@/$(VERSION)/; s/@ARCHITECTURE@/$$(dpkg --print-architecture)/" \
	    packaging/control.in >$(DEB_ROOT)/DEBIAN/control
	dpkg-deb --root-owner-group -Zgzip --build $(DEB_ROOT) $(BUILD)

docs: $(CHAOS)
	$(CHAOS) reference markdown >docs/reference.md

results: all
	results/update.sh $(CHAOS) $(BUILD)/results

support: full-setup
	results/support.sh $(BUILD) debian $(STACKS) >$(BUILD)/support.md
	today=$(abspath $(BUILD))/stacks/openmpi-5.0+ucx-1.22 && \
	    PATH=$$today/bin:$$PATH LD_LIBRARY_PATH=$$today/lib bats/full/loopback-only.sh \
	    results/scenarios.sh $(CHAOS) >>$(BUILD)/support.md
	mv $(BUILD)/support.md results
