# `make` builds modules/phasync.so for the PHP that PHP_CONFIG names, and installs nothing.

PHP_CONFIG ?= php-config
CARGO ?= cargo
export PHP_CONFIG

.PHONY: all install dist demo test test-revolt test-released lint reference bench conformance memcheck soak fuzz random-programs random-sites clean

all modules/phasync.so:
	@CARGO="$(CARGO)" scripts/build

# Builds only if there is no module: this may run under sudo, where there is no cargo.
install: modules/phasync.so
	@packaging/install

dist: all
	@packaging/dist

demo:
	@scripts/require build
	@$(MAKE) --no-print-directory all
	@"$$($(PHP_CONFIG) --php-binary)" -d extension="$(CURDIR)/modules/phasync.so" examples/demo.php

test:
	@scripts/require build test
	@$(MAKE) --no-print-directory all
	@scripts/test

test-revolt:
	@scripts/require build test revolt
	@$(MAKE) --no-print-directory all
	@scripts/test-revolt

test-released:
	@scripts/require build test
	@$(MAKE) --no-print-directory all
	@scripts/test-released

lint:
	@scripts/require build lint
	@scripts/lint

reference:
	@text=$$("$$($(PHP_CONFIG) --php-binary)" -n -d display_errors=stderr scripts/reference.php) && printf '%s\n' "$$text" >docs/reference.md

bench:
	@scripts/require build test bench
	@$(MAKE) --no-print-directory all
	@"$$($(PHP_CONFIG) --php-binary)" bench/run.php \
		$(if $(PART),'--part=$(PART)') $(if $(ONLY),'--only=$(ONLY)') $(if $(ROUNDS),'--rounds=$(ROUNDS)') $(if $(RUNTIMES),'--columns=$(RUNTIMES)')

conformance:
	@scripts/require build test conformance
	@$(MAKE) --no-print-directory all
	@scripts/conformance

memcheck:
	@scripts/require build test memcheck
	@$(MAKE) --no-print-directory all
	@scripts/memcheck $(if $(QUICK),--quick)

soak:
	@scripts/require build test
	@$(if $(MODULE),,$(MAKE) --no-print-directory all)
	@"$$($(PHP_CONFIG) --php-binary)" -d extension="$(or $(MODULE),$(CURDIR)/modules/phasync.so)" checks/soak/run.php $(or $(DURATION),600) $(RATE)

fuzz:
	@scripts/require build test
	@$(MAKE) --no-print-directory all
	@FUZZ_SEEDS=$(or $(SEEDS),1-300000) scripts/cargo test --locked --quiet http::tests
	@FORM_SEEDS=$(or $(SEEDS),1-300000) TEST_TIMEOUT=86400 scripts/phpt extension php-tests/serve/multipart-fuzz.phpt

random-programs:
	@scripts/require build
	@$(MAKE) --no-print-directory all
	@"$$($(PHP_CONFIG) --php-binary)" checks/random-programs.php $(or $(SEED),1000) $(or $(COUNT),100000)

random-sites:
	@scripts/require build test
	@$(MAKE) --no-print-directory all
	@"$$($(PHP_CONFIG) --php-binary)" checks/random-sites.php $(or $(SEED),1000) $(or $(COUNT),2000)

clean:
	rm -rf target modules dist
