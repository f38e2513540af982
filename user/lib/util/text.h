/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names from a file are arbitrary bytes. These functions keep printable UTF-8
 * and turn every other byte (controls, invalid sequences, direction overrides)
 * into \xNN, so that a name can neither steer a terminal nor break JSON.
 */
#ifndef PMU_USER_TEXT_H
#define PMU_USER_TEXT_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

struct json_object;

static inline bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/**
 * text_escape() - Make a name safe to print.
 * @name: The bytes, up to their NUL.
 * @buf: Receives the text, cut between characters if it does not fit.
 * @size: The size of @buf, at least 1. Four times the length, plus one, always fits.
 *
 * Return: @buf.
 */
char *text_escape(const char *name, char *buf, size_t size);

/* For printf() arguments: valid to the end of the block, cut at 1023 bytes. */
#define TEXT(name) text_escape(name, (char[1024]) { 0 }, 1024)

/* Writes two digits a byte and a NUL to @buf, and returns where the NUL is. */
char *text_hex(char *buf, const unsigned char *bytes, size_t size);

/**
 * text_json() - Make a JSON string of a name.
 * @name: The bytes, up to their NUL, or NULL.
 *
 * Return: A new json-c string; NULL, which json-c prints as null, for a NULL @name.
 */
struct json_object *text_json(const char *name);

/**
 * text_json_hex() - Make a JSON string such as "0x401000".
 * @value: An address or a mask, which many JSON readers would round as a number.
 *
 * Return: A new json-c string.
 */
struct json_object *text_json_hex(unsigned long long value);

/**
 * text_json_line() - Print a JSON value on one line of standard output, and release it.
 * @value: The value.
 */
void text_json_line(struct json_object *value);

#endif /* PMU_USER_TEXT_H */
