/* SPDX-License-Identifier: GPL-2.0 */
/* Filling a JSON object. A key must be new to it and outlive it, as a literal does. */
#ifndef PMU_USER_JSON_FIELDS_H
#define PMU_USER_JSON_FIELDS_H

#include <json-c/json.h>

#include "kmod/lib/portable.h"
#include "user/lib/util/text.h"

/* Returns @value, so that an object or an array can be filled in turn. */
static inline json_object *field_add(json_object *object, const char *key, json_object *value)
{
	json_object_object_add_ex(object, key, value,
				  JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
	return value;
}

static inline void field_number(json_object *object, const char *key, u64 value)
{
	field_add(object, key, json_object_new_uint64(value));
}

/* For a pid, a tid or a CPU, where -1 means all. */
static inline void field_id(json_object *object, const char *key, u32 value)
{
	field_add(object, key, json_object_new_int((s32)value));
}

static inline void field_hex(json_object *object, const char *key, u64 value)
{
	field_add(object, key, text_json_hex(value));
}

static inline void field_bool(json_object *object, const char *key, bool value)
{
	field_add(object, key, json_object_new_boolean(value));
}

static inline void field_text(json_object *object, const char *key, const char *value)
{
	field_add(object, key, text_json(value));
}

static inline json_object *field_object(json_object *object, const char *key)
{
	return field_add(object, key, json_object_new_object());
}

static inline json_object *field_array(json_object *object, const char *key)
{
	return field_add(object, key, json_object_new_array());
}

/* Appends an object to an array, and returns it. */
static inline json_object *element_object(json_object *array)
{
	json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}

#endif /* PMU_USER_JSON_FIELDS_H */
