// @BLYCK@:shim  blyckDbg("after-add", map[string]any{"qty": qty}); blyckAssert(total >= 0, "total-ok", total)
// Silent when built with `-tags release`, unless BLYCK_DEBUG=1.

package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"runtime/debug"
	"syscall"
)

var blyckOn = func() bool {
	if info, ok := debug.ReadBuildInfo(); ok && os.Getenv("BLYCK_DEBUG") != "1" {
		return !regexp.MustCompile(`-tags=(\S*,)?release[,\s]`).MatchString(info.String())
	}
	return true
}()

func blyckPlain(v reflect.Value, up []uintptr) (plain interface{}) {
	defer func() {
		if recover() != nil {
			plain = "[unreadable]"
		}
	}()
	kind, at := v.Kind(), uintptr(0)
	if kind == reflect.Ptr || kind == reflect.Map {
		at = v.Pointer()
	}
	for _, seen := range up {
		if at != 0 && at == seen {
			return "[cycle]"
		}
	}
	if !v.IsValid() || kind == reflect.Ptr && at == 0 {
		return nil
	} else if len(up) > 12 {
		return "[deep]"
	} else if v.CanInterface() {
		switch told := v.Interface().(type) {
		case error, fmt.Stringer:
			return fmt.Sprint(told)
		}
	}
	fields, items := map[string]interface{}{}, []interface{}{}
	switch {
	case kind == reflect.Interface:
		return blyckPlain(v.Elem(), up)
	case kind == reflect.Ptr:
		return blyckPlain(v.Elem(), append(up, at))
	case kind == reflect.Map:
		for each := v.MapRange(); each.Next(); {
			fields[fmt.Sprint(each.Key())] = blyckPlain(each.Value(), append(up, at))
		}
		return fields
	case kind == reflect.Struct:
		for i := 0; i < v.NumField(); i++ {
			fields[v.Type().Field(i).Name] = blyckPlain(v.Field(i), append(up, at))
		}
		return fields
	case kind == reflect.Slice || kind == reflect.Array:
		for i := 0; i < v.Len(); i++ {
			items = append(items, blyckPlain(v.Index(i), append(up, at)))
		}
		return items
	case kind == reflect.Bool || v.CanInt() || v.CanUint() || v.CanFloat() && math.Abs(v.Float()) <= math.MaxFloat64:
		return json.RawMessage(fmt.Sprint(v))
	}
	return fmt.Sprint(v)
}

func blyckEmit(level, label string, vals interface{}) {
	if !blyckOn {
		return
	}
	_, file, line, _ := runtime.Caller(2)
	if here, err := os.Getwd(); err == nil {
		if near, err := filepath.Rel(here, file); err == nil && near[0] != '.' {
			file = near
		}
	}
	event := map[string]interface{}{"label": label, "level": level, "loc": fmt.Sprint(file, ":", line)}
	if vals != nil {
		event["vals"] = blyckPlain(reflect.ValueOf(vals), nil)
	}
	text, _ := json.Marshal(event)
	out, err := os.OpenFile(os.Getenv("BLYCK_TTY"), os.O_WRONLY|os.O_APPEND|syscall.O_NOCTTY, 0)
	if err == nil {
		defer out.Close()
	} else {
		out = os.Stderr
	}
	fmt.Fprintf(out, "@BLYCK@ %s\n", text)
}

func blyckDbg(label string, vals interface{}) { blyckEmit("debug", label, vals) }

func blyckAssert(cond bool, label string, vals interface{}) {
	if !cond {
		blyckEmit("assert", label, vals)
	}
}
