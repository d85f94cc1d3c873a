/* The heaviest functions and the calls between them, as DOT and as PDF. */
#include "base/process.h"
#include "profile/columns.h"
#include "render/names.h"
#include "render/top.h"
#include "render/words.h"

#include <math.h>

/* pprof's defaults, but with places kept for heavy leaves, which deep stacks would crowd out. */
enum { MAX_NODES = 80, NODES_BY_FLAT = 30, MAX_EDGES = 400 };
static const double least_node_share = 0.005, least_edge_share = 0.001, least_detour_share = 0.02;

struct edge {
    int64_t weight;
    size_t counted_in; /* The last sample that added to it, plus one. */
    uint8_t caller, callee;
    bool is_direct;
};

struct graph {
    struct ppu_top top;
    struct ppu_top_row nodes[MAX_NODES];
    size_t node_count;
    uint8_t *node_of;   /* By symbol: its node plus one, or 0. */
    struct edge *edges; /* MAX_NODES by MAX_NODES. */
};

static void free_graph(struct graph *graph)
{
    ppu_top_free(&graph->top);
    free(graph->node_of);
    free(graph->edges);
}

static double share(const struct graph *graph, int64_t weight)
{
    return graph->top.total ? (double)ppu_magnitude(weight) / (double)graph->top.total : 0;
}

static void choose_nodes(struct graph *graph, enum ppu_top_order order, size_t most)
{
    ppu_top_sort(&graph->top, order);
    for (size_t i = 0; i < graph->top.count && graph->node_count < most; i++) {
        struct ppu_top_row row = graph->top.rows[i];
        if (share(graph, order == PPU_TOP_BY_FLAT ? row.flat : row.cumulative) >=
                least_node_share &&
            !graph->node_of[row.symbol]) {
            graph->nodes[graph->node_count++] = row;
            graph->node_of[row.symbol] = (uint8_t)graph->node_count;
        }
    }
}

static void add_calls(struct graph *graph, size_t sample, int64_t value)
{
    uint8_t callee = 0;
    bool is_direct = true;
    for (size_t i = 0; i < graph->top.symbols.stack.count; i++) {
        uint8_t caller = graph->node_of[graph->top.symbols.stack.items[i]];
        if (caller && callee && caller != callee) {
            struct edge *edge = &graph->edges[(caller - 1) * MAX_NODES + callee - 1];
            edge->weight += edge->counted_in == sample + 1 ? 0 : value;
            *edge = (struct edge){edge->weight, sample + 1, caller, callee,
                                  edge->is_direct || is_direct};
        }
        is_direct = caller != 0;
        callee = caller ? caller : callee;
    }
}

static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;
    int order = PPU_COMPARE(ppu_magnitude(b->weight), ppu_magnitude(a->weight));
    order = order ? order : PPU_COMPARE(a->caller, b->caller);
    return order ? order : PPU_COMPARE(a->callee, b->callee);
}

static ppu_status build_graph(struct graph *graph, const struct ppu_view *view,
                              struct ppu_error *err)
{
    PPU_TRY(ppu_top_compute(view->profile, view->column, &graph->top, err));
    graph->node_of = ppu_calloc(graph->top.symbols.table.count, sizeof *graph->node_of);
    graph->edges = ppu_calloc((size_t)MAX_NODES * MAX_NODES, sizeof *graph->edges);
    if (!graph->node_of || !graph->edges) {
        return ppu_out_of_memory(err);
    }
    choose_nodes(graph, PPU_TOP_BY_FLAT, NODES_BY_FLAT);
    choose_nodes(graph, PPU_TOP_BY_CUMULATIVE, MAX_NODES);
    for (size_t sample = 0; sample < view->profile->samples.count; sample++) {
        int64_t value = ppu_sample_values(view->profile, sample)[view->column];
        if (value) {
            PPU_TRY(ppu_symbols_spell_out(&graph->top.symbols, view->profile, sample, err));
            add_calls(graph, sample, value);
        }
    }
    qsort(graph->edges, (size_t)MAX_NODES * MAX_NODES, sizeof *graph->edges, compare_edges);
    return PPU_OK;
}

/* From grey to red as the weight grows, and to blue as it shrinks. */
static void write_color(const struct graph *graph, const char *attribute, int64_t weight,
                        bool is_fill, struct ppu_buffer *out)
{
    double strength = sqrt(fmin(share(graph, weight), 1));
    ppu_buffer_printf(out, " %s=\"%.2f %.2f %.2f\"", attribute, weight < 0 ? 0.6 : 0.03,
                      strength * (is_fill ? 0.3 : 1), is_fill ? 0.98 : 0.65);
}

static void write_weight(const struct graph *graph, const char *name, int64_t weight,
                         struct ppu_buffer *out)
{
    ppu_buffer_printf(out, "\\n%s %s (%s)", name,
                      ppu_weight_text(weight, graph->top.unit, graph->top.is_comparison).text,
                      ppu_share_text((double)weight, (double)graph->top.total).text);
}

static void write_node(const struct graph *graph, size_t index, struct ppu_buffer *out)
{
    const struct ppu_top_row *node = &graph->nodes[index];
    struct ppu_bytes name = graph->top.symbols.table.items[node->symbol].name;
    double heaviest = share(graph, graph->nodes[0].flat);
    ppu_buffer_printf(out, "  N%zu [label=\"", index + 1);
    ppu_escape_shortened(out, ppu_name_without_path(name), 60, PPU_MARKUP_DOT);
    write_weight(graph, "flat", node->flat, out);
    write_weight(graph, "cum", node->cumulative, out);
    ppu_buffer_puts(out, "\" tooltip=\"");
    ppu_escape_shortened(out, name, 500, PPU_MARKUP_DOT);
    ppu_buffer_printf(
        out, "\" fontsize=%.0f",
        9 + (heaviest > 0 ? 13 * sqrt(fmin(share(graph, node->flat) / heaviest, 1)) : 0));
    write_color(graph, "color", node->cumulative, false, out);
    write_color(graph, "fillcolor", node->cumulative, true, out);
    ppu_buffer_puts(out, "];\n");
}

static void write_edge(const struct graph *graph, const struct edge *edge, struct ppu_buffer *out)
{
    double part = fmin(share(graph, edge->weight), 1);
    ppu_buffer_printf(out, "  N%d -> N%d [label=\" %s\" weight=%.0f penwidth=%.1f%s", edge->caller,
                      edge->callee,
                      ppu_weight_text(edge->weight, graph->top.unit, graph->top.is_comparison).text,
                      1 + 99 * part, 1 + 5 * part, edge->is_direct ? "" : " style=dotted");
    write_color(graph, "color", edge->weight, false, out);
    ppu_buffer_puts(out, "];\n");
}

/* A light call through hidden functions is clutter, unless it is the callee's heaviest link. */
static void write_edges(const struct graph *graph, struct ppu_buffer *out)
{
    bool is_called[MAX_NODES + 1] = {0};
    for (size_t i = 0; i < MAX_EDGES; i++) {
        const struct edge *edge = &graph->edges[i];
        bool is_needed = edge->is_direct || !is_called[edge->callee];
        if (share(graph, edge->weight) >= (is_needed ? least_edge_share : least_detour_share)) {
            write_edge(graph, edge, out);
            is_called[edge->callee] = true;
        }
    }
}

ppu_status ppu_render_dot(const struct ppu_view *view, struct ppu_buffer *out,
                          struct ppu_error *err)
{
    PPU_AUTO(free_graph) struct graph graph = {0};
    PPU_TRY(build_graph(&graph, view, err));
    ppu_buffer_puts(
        out, "digraph profile {\n  graph [fontname=Helvetica labelloc=t labeljust=l label=\"");
    ppu_view_write_title(view, out, PPU_MARKUP_DOT);
    ppu_buffer_puts(out, "\\l");
    ppu_view_write_facts(view, out, PPU_MARKUP_DOT);
    ppu_buffer_puts(out, "\\l");
    ppu_escape_shortened(out, ppu_bytes_of(ppu_column_name(view->profile, view->column)), 200,
                         PPU_MARKUP_DOT);
    ppu_buffer_printf(out,
                      ": %s; %zu of %zu functions; a dotted call passes through others\\l\"];\n",
                      ppu_weight_text(graph.top.sum, graph.top.unit, graph.top.is_comparison).text,
                      graph.node_count, graph.top.count);
    ppu_buffer_puts(out, "  node [fontname=Helvetica shape=box style=\"filled,rounded\"];\n  edge "
                         "[fontname=Helvetica fontsize=9];\n");
    for (size_t i = 0; i < graph.node_count; i++) {
        write_node(&graph, i, out);
    }
    write_edges(&graph, out);
    ppu_buffer_puts(out, "}\n");
    return ppu_buffer_check(out, err);
}

ppu_status ppu_render_check_pdf(struct ppu_error *err)
{
    return ppu_program_find("dot", NULL)
               ? PPU_OK
               : ppu_fail(err, PPU_FAILED,
                          "install Graphviz (Debian: graphviz), or choose svg or html, which need "
                          "no other program",
                          "a PDF needs Graphviz, and its dot program is not in PATH");
}

ppu_status ppu_render_pdf(const struct ppu_view *view, struct ppu_buffer *out,
                          struct ppu_error *err)
{
    static const char *const argv[] = {"dot", "-Tpdf", NULL};
    PPU_TRY(ppu_render_check_pdf(err));
    PPU_AUTO_BUFFER dot = {0};
    PPU_AUTO_BUFFER errors = {0};
    PPU_TRY(ppu_render_dot(view, &dot, err));
    struct ppu_exchange exchange = {.input = ppu_buffer_bytes(&dot),
                                    .output = out,
                                    .errors = &errors,
                                    .timeout = 5 * PPU_MINUTE,
                                    .cancel = view->cancel};
    int status = 0;
    PPU_TRY_AT(ppu_process_run(&(struct ppu_command){.argv = argv}, &exchange, &status, err), err,
               "running Graphviz");
    if (status != 0) {
        struct ppu_bytes said = ppu_bytes_trim(ppu_buffer_bytes(&errors));
        return ppu_fail(err, PPU_FAILED, NULL, "Graphviz's dot ended with status %d: %.*s", status,
                        PPU_BYTES_ARG(said));
    }
    return ppu_buffer_check(out, err);
}
