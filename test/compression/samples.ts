import type { CompressionType } from "../../src/compression/index.ts";
import { noise } from "./inputs.ts";

export interface Sample {
  type: CompressionType;
  writer: string;
  plain: Buffer;
  compressed: Buffer;
}

const bytes = (...base64: string[]) => Buffer.from(base64.join(""), "base64");
const hex = (...parts: string[]) => Buffer.from(parts.join(""), "hex");
const orders = (length: number) =>
  Buffer.from(Array.from({ length }, (_, n) => `{"order":${n},"total":${(n * n * 37) % 1000}}\n`).join(""));

const SHORT = Buffer.from("kafka");
export const ORDERS = orders(12);
const MANY_ORDERS = orders(120);
const FEW_SYMBOLS = Buffer.from(noise(600).map((byte) => byte & (byte >> 4) & 7));
/** Longer than a xerial chunk (32 KiB) and than Java's LZ4 block (64 KiB). */
const LONG = Buffer.from("0123456789abcdefghij".repeat(3400));
/** Longer than two zstd blocks. */
const VERY_LONG = Buffer.concat([LONG, LONG, LONG, LONG]);

/** ORDERS, as Kafka 4.4's Java client writes it for message format 0. */
export const LEGACY_LZ4 = bytes(
  "BCJNGGBAGoEAAAD1B3sib3JkZXIiOjAsInRvdGFsIjowfQoWABUxFgAnMzcXABUyFwA3MTQ4GAAVMxgANzMzMxgAFTQYADc1OTIYABU1",
  "GAA3OTI1GAAVNhgAKDMzMAAVNxgAKDgxYAAVOBgAKDM2kAAVORgAKDk5wAAWMe4AKTcw8AAG8QBQNDc3fQoAAAAA",
);

export const SAMPLES: Sample[] = [
  {
    type: "gzip",
    writer: "Kafka 4.4's Java client",
    plain: ORDERS,
    compressed: bytes(
      "H4sIAAAAAAAA/1XPsQ6AIAwE0N3PYHagFCj4Nya6mZAQNuK/62J7buTluPSma/04u9v86kYb+/W+7mV+SqoswEGZYgFnizODR/VUA3hS",
      "ryGBZ+jBvKgXwv5i+Yz3VOuveD/ZWvG/vTY4yvvjARZ8dQEfAQAA",
    ),
  },
  {
    type: "snappy",
    writer: "Kafka 4.4's Java client",
    plain: ORDERS,
    compressed: bytes(
      "glNOQVBQWQAAAAABAAAAAQAAAI+fAlR7Im9yZGVyIjowLCJ0b3RhbCI6MH0KFRYAMRUWBDM3HRcAMhUXCDE0OB0YADMVGAgzMzMdGAA0",
      "FRgINTkyHRgANRUYCDkyNR0YADYVGAQzMy4wAAA3FRgEODEuYAAAOBUYBDM2LpAAADkVGAQ5OS7AAAQxMBUZBDcwMvAAODEsInRvdGFs",
      "Ijo0Nzd9Cg==",
    ),
  },
  {
    type: "lz4",
    writer: "Kafka 4.4's Java client",
    plain: ORDERS,
    compressed: bytes(
      "BCJNGGBAgoEAAAD1B3sib3JkZXIiOjAsInRvdGFsIjowfQoWABUxFgAnMzcXABUyFwA3MTQ4GAAVMxgANzMzMxgAFTQYADc1OTIYABU1",
      "GAA3OTI1GAAVNhgAKDMzMAAVNxgAKDgxYAAVOBgAKDM2kAAVORgAKDk5wAAWMe4AKTcw8AAG8QBQNDc3fQoAAAAA",
    ),
  },
  {
    type: "zstd",
    writer: "Kafka 4.4's Java client",
    plain: ORDERS,
    compressed: bytes(
      "KLUv/QBYVAMAEgQOFKC3DUJa7V2hqiEtJZtQiuXij00eY/3kjt9dNVajPm1TcktuIbatBPPGse4YESikDLhjaRASsiIWAHTbwNwOxs1m",
      "wDhQBDADygVmQLnADCgXmAHlAjOgXGAGlLvTDChXp0FQmCymGAEAAA==",
    ),
  },
  {
    type: "lz4",
    writer: "Kafka 4.4's Java client",
    plain: LONG,
    compressed: bytes(
      "BCJNGGBAgh8BAAD/BTAxMjM0NTY3ODlhYmNkZWZnaGlqFAD/////////////////////////////////////////////////////////",
      "////////////////////////////////////////////////////////////////////////////////////////////////////////",
      "////////////////////////////////////////////////////////////////////////////////////////////////////////",
      "////////////////////////////////////////////////////////////////////////////1FBiY2RlZigAAAD/BWdoaWowMTIz",
      "NDU2Nzg5YWJjZGVmFAD///////////99UGZnaGlqAAAAAA==",
    ),
  },
  {
    type: "zstd",
    writer: "Kafka 4.4's Java client",
    plain: LONG,
    compressed: bytes("KLUv/QBY5AAAoDAxMjM0NTY3ODlhYmNkZWZnaGlqAQASEy6fTAEAAA=="),
  },
  {
    type: "snappy",
    writer: "Kafka 4.4's Java client",
    plain: LONG,
    compressed: hex(
      "82534e41505059000000000100000001000006188080024c303132333435363738396162636465666768696a",
      "fe1400".repeat(511),
      "ae1400000006188080024c38396162636465666768696a3031323334353637",
      "fe1400".repeat(511),
      "ae14000000008ca0134c6768696a30313233343536373839616263646566",
      "fe1400".repeat(38),
      "2e1400",
    ),
  },
  {
    type: "snappy",
    writer: "snappy-java, as a raw block",
    plain: ORDERS,
    compressed: bytes(
      "nwJUeyJvcmRlciI6MCwidG90YWwiOjB9ChUWADEVFgQzNx0XADIVFwgxNDgdGAAzFRgIMzMzHRgANBUYCDU5Mh0YADUVGAg5MjUdGAA2",
      "FRgEMzMuMAAANxUYBDgxLmAAADgVGAQzNi6QAAA5FRgEOTkuwAAEMTAVGQQ3MDLwADgxLCJ0b3RhbCI6NDc3fQo=",
    ),
  },
  {
    type: "gzip",
    writer: "gzip -9",
    plain: LONG,
    compressed: bytes(
      "H4sIAAAAAAACA+3ISQGAIAAAsEqIChIHBa/+AYjBZ3suLHHd9pSPUs+r9ft5vz8455xzzjnnnHPOOeecc84555xzzjnnnHPOOeecc845",
      "55xzzjnnnHPOOeecc84555xzzjnnnHPOOeecc84555xzzjnnnHPOOeecc84555xzzjnnnHPOOeecc84555xzzjnnnHPOOeecc84555xz",
      "zjnnnHPOOeecc84555xzzjnnnHPOOeecc84555xzzjnnnHPOOeecc84555xzzjnnnHPOOeecc27qDaS4PWqgCQEA",
    ),
  },
  { type: "lz4", writer: "lz4", plain: SHORT, compressed: bytes("BCJNGGRApwUAAIBrYWZrYQAAAAD1y47e") },
  {
    type: "lz4",
    writer: "lz4 -c -B4 -BD -BX --content-size file",
    plain: LONG,
    compressed: bytes(
      "BCJNGFxAoAkBAAAAAAAbHwEAAP8FMDEyMzQ1Njc4OWFiY2RlZmdoaWoUAP//////////////////////////////////////////////",
      "////////////////////////////////////////////////////////////////////////////////////////////////////////",
      "////////////////////////////////////////////////////////////////////////////////////////////////////////",
      "///////////////////////////////////////////////////////////////////////////////////////UUGJjZGVmVLRynxMA",
      "AAAP8P////////////+RUGZnaGlqhKsvpAAAAAAe9T4r",
    ),
  },
  {
    type: "lz4",
    writer: "lz4 -9 -B7",
    plain: ORDERS,
    compressed: bytes(
      "BCJNGGRAp3wAAAD1B3sib3JkZXIiOjAsInRvdGFsIjowfQoWABUxFgAnMzcXABUyFwA3MTQ4GAAWMy8AJzMzGAAVNBgANzU5MhgAFTUY",
      "ADc5MjUYABc2SAAIMAAVNxgAKDgxYAAWODAAGDaQABY5YAAYOcAAFjHuACk3MPAABvEAUDQ3N30KAAAAAA3bNIk=",
    ),
  },
  { type: "zstd", writer: "zstd -c file", plain: SHORT, compressed: bytes("KLUv/SQFKQAAa2Fma2FrPrNs") },
  {
    type: "zstd",
    writer: "zstd -19 -c file",
    plain: MANY_ORDERS,
    compressed: bytes(
      "KLUv/WSyCk0NAKZeQBawp9IB2AInBvQwVVKmJOVOydN3KhcDQQA2ADYAnHANtfRB5DpGPGgp/fTSeA4jrFAYKuxZzqEWrpmIPn13sx0h",
      "CUlC2z6M7ggORBUQCFDAoEABgKiCgwECDgwKDARCEtJDS5VAl4uQEPf0wLc2iSMkYSd0oR/StEUwgk06wytjCo2wQju0xPY/a5E1otEa",
      "/TWZNRItItMpv5gyI6zQdXr9rovr9fqoHCu75blcK2/KXjk82zKaf6jGq6nWiNTIaziemjGZPuEymp0EByxE+/eVgkd/tlEeVgndOc7+",
      "tpmE4iOPbhysJxakhWil8UCMNVTE3KGHvibRCElYCl3RrIgCgOeoIWjL9++AlSRJOhHsFzi8HwfWGc/ind8yiYxh8f7fZJJVLd4Dmkwy",
      "tvH8djE27/+Yefcnbk7+HZ28DJknEViiFgT/gM55Y25mLumzJmGoztdwe5lPOWvW5q4C2vV9/88V/NPhTIX3oGAydzMT+GMY4z76PkNI",
      "3dDzMiPh0xrVeYE/845CYQQQ2Et91IPqR3pj3oofTX96Ux04A7rjT8Fi2aEqBgpuXg==",
    ),
  },
  {
    type: "zstd",
    writer: "zstd --ultra -22",
    plain: ORDERS,
    compressed: bytes(
      "KLUv/QSI3QIAMgQOEqC7AYGs7g6AoO32/znf98fmCODtjhRrcruby/nJq38h2kSbjP/nkbpP8IRBddpqGIRBlhBb6AIWqBCA4/07kKPV",
      "ARBWBh4DTDCX4g148ew2rU4Vj+xWBtS81u0=",
    ),
  },
  {
    type: "zstd",
    writer: "zstd -1",
    plain: VERY_LONG,
    compressed: bytes("KLUv/QRI5AAAoDAxMjM0NTY3ODlhYmNkZWZnaGlqAQDS/y+fTEwAAAhjAQD8/zkQAkUAAAg0AQB8hgdCA6hP2A=="),
  },
  {
    type: "zstd",
    writer: "libzstd at level 19 in blocks of 1 KiB, which share their tables",
    plain: orders(200),
    compressed: bytes(
      "KLUv/QAAPAUAcssbFKCpDcOsqaNUdWJyJ0mZCVzUe3MER2KCIgrI/ibW0Hfey3P19TdnjYj9XRGZ/KpE9PPnWtey+Wek7MtFhNSfEzHR",
      "ed7bufpqvhrr/lZEp3pm4jG68LXPNa95Ztto1buAhQRjDMmRmIAEgxQEchglUaghgMT37+BZAxBWBvY2uHxr5nsNcDrAgW2rchvzNfjl",
      "NfKZU5MKvDtYB7vY8tZQrXUSpCoMBAATiRB4R8TKU/1+/fU6f51e/68SEZ3v61x9vTMfGtv+p4hK5/nEY+jq63PNa6LZabTeLaKjuzHR",
      "ivbf7Lnm1cdcZjzts5JS6OCtZxEgBAoWKnz9DMOhitrpurirV0B/x0jytfNZLGt8eM4zn/PgJRr7Xnqnn+6Yc/5TuWc65xkT8F08BADj",
      "iRLAgtTXq0RI/WUiFjrtPZ6rr4fmM2OrP1YRneqZeA5d5/XPNa9ZZp/RsrcVEdV9Es1o15vnenWajaf6dBFR/olF33vnXH29OdGIAVHo",
      "wF0DIMK5kXwOe0Pyzf95u/e9Dy/zvt3ufT3M5+2+gdJv5pywa5Az8hDAeUFapyZ3T/XabkM2YEC0AwCzCRJB/yIqnacTz0HXazvXvKaZ",
      "XUbD3qeIju5ONEP73jznmlfXXMbT5xVRyX5M7EGfvXeu19ucZsTTXxaRya8nUtH/W3auda0030pP/LQj5+AeuNK/++lfuaf7bnunm+9c",
      "WO1/prVI7eTd+p/Dbfp3P/1+Oc84tQMAQ0kRwHI30Q7tfNPnmlefuWo82WcRnfI/iT368Hjn6uuPOY14/VURIeHrEsnov3Wuda2abyOd",
      "vrKITP89EYtOfH/n6uuV+YwBS+zQnQNt177W7tx+GiVm/fSe1n4u//rv/lXLnuS+2m59713tTXnebN+RC2sSEA==",
    ),
  },
  {
    type: "zstd",
    writer: "libzstd, with Huffman weights that are not compressed",
    plain: FEW_SYMBOLS,
    compressed: bytes(
      "KLUv/QAAtQcA4o8XhjIxIRDqKiwSKUAmtSa4EA3nqKeFgIrnZIAVJIfaNHCqM4GlnWBuUjs0NqCFfiIU6cJjblGE43VPcNJYetClGgcq",
      "GC/56c2fikjU/XqeKlIsArqhHq61m6LLplOTB06oYTlEREPSgkKWMSACYgx0eRDANge2LPoqFwjZZ42iMN3BFMyq7XpijPvdqKscLPKq",
      "SjhR1LGraq/2z7idIvobRaG85wWYyVIra2ec/1qskNzcz4gM9Bs/585xLPA48YJYs/9sb7RXdtiEF5kxZH8V9EQQfHspBd3VotOgGpCw",
      "2UqPsI6SeVyBhsjEW5xz7T6eqFAB",
    ),
  },
];
