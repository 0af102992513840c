.PHONY: test-languages
test-languages: build/peer-c build/peer-cpp build/endings-c build/endings-cpp build/server-client \
		build/cpp-loader $(LIBRARY) python-module $(VENV_READY)
	$(PYTEST) -q conformance/languages

PEERS := conformance/languages/peers

build/peer-c build/endings-c: build/%-c: $(PEERS)/%.c $(PEERS)/batches.h $(LIBRARY)
	$(CC) $(CLIENT_CFLAGS) -O0 -o $@ $< $(CLIENT_LIBS)

build/peer-cpp build/endings-cpp: build/%-cpp: $(PEERS)/%.cc $(PEERS)/batches.h include/arrowdev.hpp $(LIBRARY)
	$(CXX) -std=c++17 $(CLIENT_CFLAGS) -O0 -o $@ $< $(CLIENT_LIBS)

build/server-client: examples/server/client.cc include/arrowdev.hpp $(LIBRARY)
	$(CXX) -std=c++17 $(CLIENT_CFLAGS) -O0 -o $@ $< $(CLIENT_LIBS)
