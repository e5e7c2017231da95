import ij.gui.Roi;
import ij.io.RoiDecoder;
import ij.process.ImageProcessor;
import java.awt.Rectangle;
import java.io.FileInputStream;
import java.io.PrintWriter;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/** Opens archives as the ROI Manager does, and writes NAME.txt with a line for each ROI. */
class PaintRois {
  public static void main(String[] paths) throws Exception {
    for (String path : paths) {
      try (ZipInputStream zip = new ZipInputStream(new FileInputStream(path));
          PrintWriter out = new PrintWriter(path + ".txt", "UTF-8")) {
        for (ZipEntry entry; (entry = zip.getNextEntry()) != null; ) {
          Roi roi = new RoiDecoder(zip.readAllBytes(), entry.getName()).getRoi();
          out.printf("%s\t%s\t%s\t", entry.getName(), roi.getName(), roi.getTypeAsString());
          boolean both = roi.hasHyperStackPosition();
          out.printf("%d %d\t", both ? roi.getTPosition() : 0, both ? roi.getZPosition() : roi.getPosition());
          Rectangle box = roi.getBounds();
          ImageProcessor mask = roi.getMask();
          for (int y = 0; y < box.height; ++y) {
            for (int x = 0; x < box.width; ++x) {
              if (mask == null || mask.get(x, y) != 0) out.print((box.y + y) + " " + (box.x + x) + " ");
            }
          }
          out.println();
        }
      }
    }
  }
}
