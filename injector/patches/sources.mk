# The instrumented UCX and pml/ucx. They depend on the patches alone, so an
# edit to the runtime or to a fault never rebuilds them.

UCX_VERSION  := 1.13.1
OMPI_VERSION := 4.1.4
PATCHES      := injector/patches
UCX_STAGE    := $(BUILD)/ucx/stage
PML_SOURCE   := $(BUILD)/openmpi/source/ompi/mca/pml/ucx

# Remembers UCX_SRC, so that a later plain `make` keeps the user's tree.
UCX_ORIGIN := $(BUILD)/ucx/origin
ifeq ($(origin UCX_SRC),undefined)
UCX_SRC := $(shell cat $(UCX_ORIGIN) 2>/dev/null)
endif

$(UCX_ORIGIN): FORCE
	@mkdir -p $(@D)
	@echo '$(abspath $(UCX_SRC))' | cmp -s - $@ || echo '$(abspath $(UCX_SRC))' >$@

# $(call get_ucx,DIR): a pristine tree in DIR.
ifeq ($(UCX_SRC)$(INSTRUMENT),no)
get_ucx = false
else ifeq ($(UCX_SRC),)
get_ucx = $(PATCHES)/fetch-source.sh ucx $(UCX_VERSION) $(1)
else
get_ucx = { [ -f '$(UCX_SRC)/src/ucp/api/ucp.h' ] || \
	{ echo 'UCX_SRC=$(UCX_SRC) is not a UCX source tree' >&2; exit 1; }; } && \
	rm -rf $(1) && cp -a '$(UCX_SRC)/.' $(1) && chmod -R u+w $(1)
endif

$(BUILD)/ucx/done: $(UCX_ORIGIN) $(wildcard $(PATCHES)/ucx/*.patch) \
		$(PATCHES)/build-ucx.sh | check-packages
	@rm -rf $(LIBDIR)/ucx $(UCX_STAGE)
	@set -e; if $(call get_ucx,$(@D)/source); then \
	    echo "  UCX     patching and building (about two minutes)"; \
	    $(PATCHES)/apply.sh $(PATCHES)/ucx $(@D)/source; \
	    $(PATCHES)/build-ucx.sh $(@D)/source $(UCX_STAGE) --enable-fault-injection; \
	    mkdir -p $(LIBDIR)/ucx/ucx; \
	    cp -P $(UCX_STAGE)/lib/*.so* $(LIBDIR)/ucx; \
	    cp -P $(UCX_STAGE)/lib/ucx/*.so* $(LIBDIR)/ucx/ucx; \
	    cp $(@D)/source/LICENSE $(LIBDIR)/ucx; \
	elif [ -n '$(UCX_SRC)' ]; then exit 1; else \
	    echo "Building without the instrumented UCX: chaos will use the system's"; \
	    echo "(--ucx system). For inner points, run: make UCX_SRC=DIR"; \
	fi
	@touch $@

# By default our build stands in only for this same release.
$(BUILD)/ucx/release: $(BUILD)/ucx/done
	@[ ! -d $(LIBDIR)/ucx ] || sed -n 's/^#define UCT_VERNO_STRING *"\(.*\)"/\1/p' \
	    $(UCX_STAGE)/include/uct/api/version.h >$(LIBDIR)/ucx/release
	@touch $@

# The component is loaded into the installed Open MPI, so it is built only
# when that is the release which the source belongs to.
$(BUILD)/openmpi/done: $(BUILD)/ucx/done $(wildcard $(PATCHES)/openmpi/*.patch)
	@rm -rf $(LIBDIR)/openmpi; mkdir -p $(@D)
	@set -e; if [ -d $(LIBDIR)/ucx ] && \
	    $(MPICC) --showme:version 2>&1 | grep -qF 'Open MPI $(OMPI_VERSION) ' && \
	    $(PATCHES)/fetch-source.sh openmpi $(OMPI_VERSION) $(@D)/source; then \
	    echo "  PML     $(LIBDIR)/openmpi/mca_pml_ucx.so"; \
	    $(PATCHES)/apply.sh $(PATCHES)/openmpi $(@D)/source; \
	    mkdir -p $(LIBDIR)/openmpi $(@D)/include/ucs/debug; \
	    cp $(BUILD)/ucx/source/src/ucs/debug/fault.h $(@D)/include/ucs/debug; \
	    $(MPICC) -O2 -g -fPIC -fno-plt -shared -w -DNDEBUG -DENABLE_FAULT_INJECTION \
	        $$([ "$$(uname -m)" != x86_64 ] || echo -mcx16) -fno-strict-aliasing -I$(@D)/include -I$(UCX_STAGE)/include \
	        -idirafter $(@D)/source $(PML_SOURCE)/*.c -Wl,-z,nodelete \
	        -L$(UCX_STAGE)/lib -lucp -lucs -l:libmca_common_ucx.so.40 \
	        -o $(LIBDIR)/openmpi/mca_pml_ucx.so; \
	    cp $(@D)/source/LICENSE $(LIBDIR)/openmpi; \
	    stock=$$($(MPICC) --showme:libdirs | cut -d' ' -f1); \
	    printf '%s\n' "$$(realpath "$$(command -v mpirun)")" "$$stock/openmpi3" \
	        >$(LIBDIR)/openmpi/built-for; \
	else \
	    echo "Building without the points in pml/ucx: they need the instrumented"; \
	    echo "UCX, and Open MPI $(OMPI_VERSION) with its source package."; \
	fi
	@touch $@
