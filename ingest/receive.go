package ingest

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/ingest/internal/otel"
	"github.com/cachescope/cachescope/ingest/internal/otel/otlp"
	"github.com/cachescope/cachescope/ingest/internal/otel/server"
	"github.com/cachescope/cachescope/llm"
)

// The addresses and the limit on a request that OTLP recommends. The addresses admit only this machine.
const (
	DefaultHTTPAddress     = "127.0.0.1:4318"
	DefaultGRPCAddress     = "127.0.0.1:4317"
	DefaultMaxRequestBytes = 64 << 20
)

// maxRequestItems limits the spans, log records, events and attributes of one request, which take
// far more memory decoded than sent: up to 260 bytes each. All requests together hold no more than one may.
const maxRequestItems = 1_000_000

// receivedFile stands for the file in the source of a received call. Its line counts the requests.
const receivedFile = "(otlp)"

// ReceiverOptions configure a Receiver.
type ReceiverOptions struct {
	// HTTPAddress and GRPCAddress are "host:port", where port 0 picks a free one. An empty address
	// is not listened on, but one of the two is needed.
	HTTPAddress, GRPCAddress string
	// Token, unless empty, must come with every request as "Authorization: Bearer TOKEN".
	Token string
	// TLS, unless nil, holds the certificate for both addresses.
	TLS *tls.Config
	// MaxRequestBytes limits one request, also after decompression; 0 means DefaultMaxRequestBytes.
	// The requests that await their answers may hold twice that, or twice the default if that is more.
	MaxRequestBytes int
}

// A ListenError reports an address that could not be listened on, such as a port in use.
type ListenError struct {
	// GRPC tells which of the two addresses it was.
	GRPC    bool
	address string
	Err     error
}

// Error names the protocol, the address and the cause.
func (e *ListenError) Error() string {
	protocol := "HTTP"
	if e.GRPC {
		protocol = "gRPC"
	}
	return fmt.Sprintf("cannot receive OTLP over %s on %s: %v", protocol, e.address, e.Err)
}

// Unwrap returns the cause.
func (e *ListenError) Unwrap() error { return e.Err }

// A Receiver takes OpenTelemetry traces and logs over HTTP and gRPC. It accepts and drops metrics.
type Receiver struct {
	reader     *Reader
	options    ReceiverOptions
	http, grpc net.Listener

	// mu guards the reading of one request at a time, which remembers something of those before.
	mu      sync.Mutex
	env     *format.Env
	exports *otel.Reader
}

// Listen binds a Receiver's addresses; an error in that is a *ListenError. The Receiver labels
// calls and looks for bodies as r does, and r holds the text of the prompts that it receives.
func (r *Reader) Listen(options ReceiverOptions) (*Receiver, error) {
	if options.HTTPAddress == "" && options.GRPCAddress == "" {
		return nil, errors.New("the receiver needs an address for HTTP or for gRPC")
	}
	receiver := &Receiver{reader: r, options: options, env: r.newEnv(receivedFile, nil, &Batch{})}
	receiver.env.At.Format = otel.Format.Name
	receiver.exports = otel.NewReader(receiver.env)
	var err error
	receiver.http, err = listen(options.HTTPAddress, false)
	if err != nil {
		return nil, err
	}
	receiver.grpc, err = listen(options.GRPCAddress, true)
	if err != nil {
		receiver.Close()
		return nil, err
	}
	return receiver, nil
}

func listen(address string, grpc bool) (net.Listener, error) {
	if address == "" {
		return nil, nil
	}
	listener, err := net.Listen("tcp", address)
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err // The rest only repeats the address.
	}
	if err != nil {
		return nil, &ListenError{GRPC: grpc, address: address, Err: err}
	}
	return listener, nil
}

// HTTPAddress returns the address that was bound for HTTP, or "".
func (r *Receiver) HTTPAddress() string { return addressOf(r.http) }

// GRPCAddress returns the address that was bound for gRPC, or "".
func (r *Receiver) GRPCAddress() string { return addressOf(r.grpc) }

func addressOf(listener net.Listener) string {
	if listener == nil {
		return ""
	}
	return listener.Addr().String()
}

// Close frees the addresses of a Receiver that is not going to serve. After Serve it does nothing.
func (r *Receiver) Close() {
	for _, listener := range r.listeners() {
		_ = listener.Close() // It fails only if it is closed already.
	}
}

func (r *Receiver) listeners() (listeners []net.Listener) {
	for _, listener := range [...]net.Listener{r.http, r.grpc} {
		if listener != nil {
			listeners = append(listeners, listener)
		}
	}
	return listeners
}

// Serve receives until ctx ends. It then gives the requests under way ten seconds to finish, and
// returns nil once handle has returned for the last time. It can be called once.
//
// handle is given each request's calls and fragments, not yet merged, with its problems and notes.
// A request that was refused as a whole comes as a batch with one problem. Calls of handle may
// overlap. The sender is answered only when handle returns: nil acknowledges the data, and an
// error has it sent again. While handle is slow, requests past the limits are told to retry.
func (r *Receiver) Serve(ctx context.Context, handle func(context.Context, *Batch) error) error {
	return r.serve(ctx, handle, server.Config{})
}

// serve completes a configuration, and serves with it.
func (r *Receiver) serve(ctx context.Context, handle func(context.Context, *Batch) error, config server.Config) error {
	defer r.Close()
	limit := int64(cmp.Or(r.options.MaxRequestBytes, DefaultMaxRequestBytes))
	config.Token, config.TLS = r.options.Token, r.options.TLS
	config.MaxRequestBytes, config.MaxItems = limit, maxRequestItems
	config.MaxInFlightBytes, config.MaxConnections = 2*max(limit, DefaultMaxRequestBytes), 1000
	config.ReadTimeout, config.DrainTimeout = 30*time.Second, 10*time.Second
	config.Handle = func(ctx context.Context, request server.Request) (server.Rejection, error) {
		batch := r.read(request)
		rejection := server.Rejection{Records: int64(batch.SkippedRecords)}
		if len(batch.Problems) > 0 {
			rejection.Reason = batch.Problems[0].Err.Error()
		}
		if len(batch.Calls)+len(batch.Problems)+len(batch.Notes) == 0 {
			return rejection, nil
		}
		return rejection, handle(ctx, batch)
	}
	config.Refused = func(ctx context.Context, err error) {
		at := llm.Source{Format: otel.Format.Name, File: receivedFile}
		problem := Problem{at, fmt.Errorf("a request was refused: %w", err)}
		_ = handle(ctx, &Batch{SkippedRecords: 1, Problems: []Problem{problem}}) // There is nothing to send again.
	}
	return server.Serve(ctx, config, r.listeners()...)
}

func (r *Receiver) read(request server.Request) *Batch {
	labels := overriding(request.Labels, r.reader.options.Labels)
	if request.Signal == otlp.NoSignal {
		return r.readUploaded(request.Calls, labels)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	batch := new(Batch)
	r.env.LabelSources = r.reader.settings(nil).LabelSources // A store's rules can change.
	r.env.Sink = &collector{batch: batch, labels: labels, routes: r.reader.current().Routes}
	r.env.At.Line++
	r.exports.Read(request.Export)
	r.exports.Flush()
	return batch
}
