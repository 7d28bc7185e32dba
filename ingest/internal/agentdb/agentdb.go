// Package agentdb opens the SQLite databases that agents keep their sessions in. A database's first
// bytes do not tell whose it is, so all of them are one format, which looks at the tables.
package agentdb

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	_ "modernc.org/sqlite" // the driver

	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/internal/text/rawjson"
)

// A Schema is one client's database.
type Schema struct {
	// Name appears in output as the source's format.
	Name string
	// Tables lists tables of which the client's database has at least one.
	Tables []string
	Places func(format.Machine) []string
	Read   func(ctx context.Context, env *format.Env, db *DB) error
}

// Format returns the format of the databases that have one of the schemas.
func Format(title string, schemas ...Schema) *format.Format {
	return &format.Format{
		Name:  "sqlite",
		Title: title,
		Places: func(m format.Machine) []string {
			var places []string
			for _, schema := range schemas {
				places = append(places, schema.Places(m)...)
			}
			return places
		},
		MatchHead: func(head []byte) bool { return bytes.HasPrefix(head, []byte("SQLite format 3\x00")) },
		ReadStream: func(ctx context.Context, env *format.Env, _ io.Reader) error {
			return read(ctx, env, schemas)
		},
	}
}

// A DB is one consistent view of a database, whatever its owner writes meanwhile.
type DB struct {
	// Columns holds the names of each table's columns.
	Columns map[string][]string
	tx      *sql.Tx
}

// Has reports whether the database has a table.
func (db *DB) Has(table string) bool { return db.Columns[table] != nil }

func read(ctx context.Context, env *format.Env, schemas []Schema) error {
	address, err := readOnly(env.At.File)
	if err != nil {
		return fmt.Errorf("a database can be read only from its own file: %w", err)
	}
	pool, err := sql.Open("sqlite", address)
	if err != nil {
		return err
	}
	defer pool.Close()
	db := &DB{Columns: map[string][]string{}}
	db.tx, err = pool.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("opening the database, which must not be compressed: %w", err)
	}
	defer func() { _ = db.tx.Rollback() }() // Nothing was written.

	// Virtual tables are left alone, as their extensions may be missing.
	const columns = `SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.rootpage > 0`
	err = db.Each(ctx, env, columns, func(row []rawjson.Value) error {
		db.Columns[string(row[0])] = append(db.Columns[string(row[0])], string(row[1]))
		return nil
	})
	if err != nil {
		return fmt.Errorf("opening the database, which must not be compressed: %w", err)
	}
	for _, schema := range schemas {
		if slices.ContainsFunc(schema.Tables, db.Has) {
			env.At.Format = schema.Name
			return schema.Read(ctx, env, db)
		}
	}
	return format.ErrForeign
}

// readOnly returns the address that opens a database without changing it.
func readOnly(file string) (string, error) {
	// SQLite keeps its log beside the real file.
	path, err := filepath.EvalSymlinks(file)
	if err != nil {
		return "", err
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return "", err
	}
	query := "mode=ro&_pragma=busy_timeout(5000)"
	if _, err := os.Stat(path + "-wal"); errors.Is(err, fs.ErrNotExist) {
		// Nobody has the database open. Without this, even a reader leaves two new files beside it.
		query += "&immutable=1"
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query}
	return address.String(), nil
}

// Each gives visit the columns of each row of a query, as bytes that are valid only during the
// call. An error from visit costs that row. The rows are numbered in env.At.Line.
func (db *DB) Each(ctx context.Context, env *format.Env, query string, visit func(row []rawjson.Value) error) error {
	rows, err := db.tx.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return err
	}
	row, targets := make([]rawjson.Value, len(names)), make([]any, len(names))
	for i := range row {
		targets[i] = (*sql.RawBytes)(&row[i])
	}
	for env.At.Line = 1; rows.Next(); env.At.Line++ {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := visit(row); err != nil {
			env.Bad(env.At, err)
		}
	}
	return rows.Err()
}
