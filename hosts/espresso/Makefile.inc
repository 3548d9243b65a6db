# The adapter needs Quantum ESPRESSO's modules, so it is installed as source.
espressodir = $(datadir)/psolveraccel/espresso
dist_espresso_DATA = hosts/espresso/crystal.f90 hosts/espresso/main.f90 hosts/espresso/operator.f90 \
    hosts/espresso/charges.f90 hosts/espresso/derivatives.f90 \
    hosts/espresso/ranks.F90 hosts/espresso/service.f90 hosts/espresso/solver.f90 hosts/espresso/wraps.f90
EXTRA_DIST += hosts/espresso/psolver-accel-espresso.sh

install-exec-local:
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	sed -e 's|[@]bindir@|$(bindir)|; s|[@]libdir@|$(libdir)|; s|[@]fmoddir@|$(fmoddir)|' \
	    -e 's|[@]espressodir@|$(espressodir)|' $(srcdir)/hosts/espresso/psolver-accel-espresso.sh \
	    >'$(DESTDIR)$(bindir)/psolver-accel-espresso'
	chmod 755 '$(DESTDIR)$(bindir)/psolver-accel-espresso'

uninstall-local:
	rm -f '$(DESTDIR)$(bindir)/psolver-accel-espresso'
