import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.inject.Key;
import io.trino.Session;
import io.trino.execution.querystats.PlanOptimizersStatsCollector;
import io.trino.execution.warnings.WarningCollector;
import io.trino.plugin.tpcds.TpcdsPlugin;
import io.trino.plugin.tpch.TpchPlugin;
import io.trino.server.testing.TestingTrinoServer;
import io.trino.sql.analyzer.AnalyzerFactory;
import io.trino.sql.parser.SqlParser;
import io.trino.testing.TestingSession;
import io.trino.transaction.TransactionBuilder;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Times Trino's parser and analyzer in a warm JVM, for the `stages` benchmark.
 *
 * Reads JSON Lines of sql, catalog and schema, and prints the microseconds of each statement's fastest run. Sessions
 * and transactions are made outside the timed runs, which favours Trino.
 */
public class TimeTrino
{
    public static void main(String[] args) throws Exception
    {
        List<JsonNode> lines = new ObjectMapper().readerFor(JsonNode.class).<JsonNode>readValues(System.in).readAll();
        List<String> statements = lines.stream().map(line -> line.get("sql").asText()).toList();
        // The server takes over System.out for its log.
        var out = System.out;
        try (TestingTrinoServer server = TestingTrinoServer.create()) {
            server.installPlugin(new TpchPlugin());
            server.installPlugin(new TpcdsPlugin());
            List.of("tpch", "tpcds").forEach(name -> server.createCatalog(name, name));
            Session outside = TestingSession.testSessionBuilder(server.getSessionPropertyManager())
                    .setCatalog(lines.get(0).get("catalog").asText())
                    .setSchema(lines.get(0).get("schema").asText())
                    .build();
            SqlParser parser = new SqlParser();
            AnalyzerFactory analyzers = server.getInstance(Key.get(AnalyzerFactory.class));

            double[] parsing = fastestMicros(Duration.ofSeconds(10), statements, parser::createStatement);
            TransactionBuilder.transaction(server.getTransactionManager(), server.getMetadata(), server.getAccessControl())
                    .execute(outside, session -> {
                        double[] analyzing = fastestMicros(Duration.ofSeconds(40), statements, sql -> analyzers
                                .createAnalyzer(session, List.of(), Map.of(), WarningCollector.NOOP, new PlanOptimizersStatsCollector(0))
                                .analyze(parser.createStatement(sql)));
                        out.printf("{\"Trino: parse\": %s, \"Trino: parse, analyze\": %s}%n", Arrays.toString(parsing), Arrays.toString(analyzing));
                    });
        }
        System.exit(0);
    }

    private static double[] fastestMicros(Duration budget, List<String> statements, Consumer<String> work)
    {
        long begun = System.nanoTime();
        double[] fastest = new double[statements.size()];
        Arrays.fill(fastest, Double.POSITIVE_INFINITY);
        do {
            for (int index = 0; index < fastest.length; index++) {
                long start = System.nanoTime();
                work.accept(statements.get(index));
                fastest[index] = Math.min(fastest[index], (System.nanoTime() - start) / 1e3);
            }
        }
        while (System.nanoTime() - begun < budget.toNanos());
        return fastest;
    }
}
