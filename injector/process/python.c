#include "injector/process/python.h"

#include "injector/runtime/ending.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

/* The arguments of the audit event "sys.excepthook". */
enum { EVENT_TYPE = 1, EVENT_TRACEBACK = 3 };

typedef int audit_hook_t(const char *event, void *arguments, void *unused);

/* Python's C interface, looked up since most ranks have none. */
static struct {
    int (*is_running)(void);
    int (*call_soon)(int (*function)(void *), void *argument);
    int (*add_audit_hook)(audit_hook_t *hook, void *argument);
    void *(*frame)(void);
    void *(*item)(void *tuple, ssize_t index);
    void *(*attribute)(void *object, const char *name);
    const char *(*text)(void *object);
    long (*number)(void *object);
    void (*release)(void *object);
    void (*clear_error)(void);
    void *none;
} python;

#define FIND(field, name)                                                                          \
    ((python.field = (__typeof__(python.field))dlsym(RTLD_DEFAULT, name)) != NULL)

/* Takes NULL. The object stays alive without our reference: its owner is in the event. */
static void *part_of(void *object, const char *name)
{
    void *part = object ? python.attribute(object, name) : NULL;

    python.release(part);
    python.clear_error();
    return part == python.none ? NULL : part;
}

static void copy_text(void *object, const char *name, char *copy, size_t size)
{
    void *value = object ? python.attribute(object, name) : NULL;
    const char *text = value ? python.text(value) : NULL;
    const char *slash = text ? strrchr(text, '/') : NULL;

    snprintf(copy, size, "%s", slash ? slash + 1 : text ? text : "??");
    python.release(value);
    python.clear_error();
}

static void note_exception(void *type, void *traceback)
{
    char name[96], file[96], what[128], place[128];

    for (void *next; (next = part_of(traceback, "tb_next"));) {
        traceback = next;
    }
    copy_text(type, "__name__", name, sizeof(name));
    copy_text(part_of(part_of(traceback, "tb_frame"), "f_code"), "co_filename", file, sizeof(file));

    void *line = python.attribute(traceback, "tb_lineno");
    snprintf(what, sizeof(what), "an uncaught %s", name);
    snprintf(place, sizeof(place), "%s:%ld", file, line ? python.number(line) : 0);
    python.release(line);
    python.clear_error();
    ending_foretell(what, place);
}

/* With a frame still running, an extension only prints an exception, and the program goes on. */
static int on_audit(const char *event, void *arguments, void *unused)
{
    (void)unused;
    if (strcmp(event, "sys.excepthook") == 0 && !python.frame()) {
        note_exception(python.item(arguments, EVENT_TYPE), python.item(arguments, EVENT_TRACEBACK));
    }
    return 0;
}

static int add_hook(void *unused)
{
    (void)unused;
    python.add_audit_hook(on_audit, NULL);
    python.clear_error(); /* a hook of the program's may refuse ours */
    return 0;
}

void python_watch_exceptions(void)
{
    if (strncmp(program_invocation_short_name, "python", strlen("python")) == 0 &&
        FIND(is_running, "Py_IsInitialized") && FIND(call_soon, "Py_AddPendingCall") &&
        FIND(add_audit_hook, "PySys_AddAuditHook") && FIND(frame, "PyEval_GetFrame") &&
        FIND(item, "PyTuple_GetItem") && FIND(attribute, "PyObject_GetAttrString") &&
        FIND(text, "PyUnicode_AsUTF8") && FIND(number, "PyLong_AsLong") &&
        FIND(release, "Py_DecRef") && FIND(clear_error, "PyErr_Clear") &&
        FIND(none, "_Py_NoneStruct") && python.is_running()) {
        /* This needs no lock of Python's, which the caller may or may not hold. */
        python.call_soon(add_hook, NULL);
    }
}
