import ij.ImagePlus;
import ij.io.Opener;
import ij.measure.Calibration;
import ij.process.ColorProcessor;
import ij.process.ImageProcessor;
import java.io.PrintWriter;

/** Writes NAME.txt for each file: its lengths, its calibration, and each page's outer rows. */
class OpenInImageJ {
  public static void main(String[] paths) throws Exception {
    for (String path : paths) {
      ImagePlus image = new Opener().openImage(path);
      if (image == null) continue;
      Calibration size = image.getCalibration();
      try (PrintWriter out = new PrintWriter(path + ".txt", "UTF-8")) {
        out.printf("%d %d %d%n", image.getNFrames(), image.getNSlices(), image.getHeight());
        out.println(size.pixelWidth + " " + size.getUnit() + " " + size.getZUnit());
        for (int page = 1; page <= image.getStackSize(); ++page) {
          ImageProcessor plane = image.getStack().getProcessor(page);
          int colors = plane instanceof ColorProcessor ? 3 : 1;
          for (int c = 0; c < colors; ++c) {
            for (int y : new int[] {0, plane.getHeight() - 1}) {
              for (int x = 0; x < plane.getWidth(); ++x) {
                double value = colors == 3 ? plane.get(x, y) >> 16 - 8 * c & 255 : plane.getf(x, y);
                out.print((size.isSigned16Bit() ? value - 32768 : value) + " ");
              }
            }
          }
        }
      }
    }
  }
}
