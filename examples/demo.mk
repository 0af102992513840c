.PHONY: demo
demo: build/demo
	@build/demo $(if $(DEVICE),--device '$(DEVICE)') $(if $(FILE),"$(FILE)")

build/demo: $(wildcard examples/demo*.[ch]) $(LIBRARY)
	$(CC) -std=c99 $(CLIENT_CFLAGS) -o $@ $(filter %.c,$^) $(CLIENT_LIBS)
