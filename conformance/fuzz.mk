# make fuzz runs each Go fuzz target in turn; ONLY=regex picks some by name. A worker that takes more
# than FUZZMEMORY bytes fails. Go keeps an input that fails in the package's testdata/fuzz, as a test.

FUZZTIME ?= 1m
FUZZMEMORY ?= 2147483648

# Go shrinks every input that finds new code, by default for up to a minute in which it tries no other.
FUZZ = $(GO) test -tags '$(TAGS)' -exec 'prlimit --data=$(FUZZMEMORY)' -run '^$$' -parallel $(JOBS) \
	-fuzztime $(FUZZTIME) -fuzzminimizetime 20x

.PHONY: fuzz
fuzz:
	@targets=$$(grep -rEo --include='*_test.go' --exclude-dir=build '^func Fuzz\w+' . | sed 's/func //' | grep -E ':.*($(or $(ONLY),Fuzz))') \
	  || { echo 'no fuzz target matches $(ONLY)'; exit 1; }; \
	for target in $$targets; do \
	  echo "$$target"; $(FUZZ) -fuzz "^$${target#*:}$$" "$$(dirname "$$target")" || exit 1; \
	done
