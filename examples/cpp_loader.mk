build/cpp-loader: examples/cpp_loader.cc include/arrowdev.hpp $(LIBRARY)
	$(CXX) -std=c++17 $(CLIENT_CFLAGS) -o $@ $< $(CLIENT_LIBS)
