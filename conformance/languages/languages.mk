.PHONY: test-languages
test-languages: build/peer-c build/peer-cpp build/cpp-loader $(LIBRARY) python-module $(VENV_READY)
	$(PYTEST) -q conformance/languages

PEERS := conformance/languages/peers

build/peer-c: $(PEERS)/peer.c $(PEERS)/batches.h $(LIBRARY)
	$(CC) $(CLIENT_CFLAGS) -O0 -o $@ $< $(CLIENT_LIBS)

build/peer-cpp: $(PEERS)/peer.cc $(PEERS)/batches.h include/arrowdev.hpp $(LIBRARY)
	$(CXX) -std=c++17 $(CLIENT_CFLAGS) -O0 -o $@ $< $(CLIENT_LIBS)
